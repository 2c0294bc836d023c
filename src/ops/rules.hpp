// Checks that several ops make.
#pragma once

#include <hotplan/tensor.hpp>

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/fail.hpp"
#include "core/problem.hpp"

namespace hotplan::impl {

inline bool is_16_bit(DType type) { return type == DType::f16 || type == DType::bf16; }

inline bool is_unset(double scalar) {
  return std::bit_cast<std::uint64_t>(scalar) == std::bit_cast<std::uint64_t>(detail::kUnsetScalar);
}

inline void require_same_dtype(const Problem& problem, int slot, int like) {
  const Schema& schema = *problem.schema;
  const Layout& layout = problem.operands[slot];
  if (!present(layout) || layout.dtype == problem.operands[like].dtype) return;
  reject(schema.name, "{} is {} but {} is {}", schema.operands[slot].name, to_string(dtype(layout)),
         schema.operands[like].name, to_string(dtype(problem.operands[like])));
}

/// Lays a tensor over the sizes that `layout` has already, aligned at the last dimension, with
/// strides of 0 where it is broadcast. False if it does not broadcast to them.
[[nodiscard]] inline bool broadcast_into(const Tensor& tensor, Layout& layout) {
  const std::span<const std::int64_t> sizes = tensor.sizes();
  const std::span<const std::int64_t> strides = tensor.strides();
  const int shift = tensor.rank() - layout.rank;
  for (int dim = 0; dim < shift; ++dim) {
    if (sizes[dim] != 1) return false;
  }
  for (int dim = 0; dim < layout.rank; ++dim) {
    const bool broadcast = dim + shift < 0 || sizes[dim + shift] == 1;
    if (!broadcast && sizes[dim + shift] != layout.sizes[dim]) return false;
    layout.strides[dim] = broadcast ? 0 : strides[dim + shift];
  }
  return true;
}

}  // namespace hotplan::impl
