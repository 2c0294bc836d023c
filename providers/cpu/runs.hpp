// Evenly spaced elements of one type, and loops over them that vectorize when they are neighbours.
#pragma once

#include <hotplan/provider.h>

#include <cstdint>

#include "cpu/elements.hpp"
#include "cpu/matrix.hpp"
#include "cpu/packets.hpp"

namespace hotplan::cpu {

template <class T>
struct Run {
  T* data;
  std::int64_t stride;

  T& operator[](std::int64_t index) const { return data[index * stride]; }
  Run from(std::int64_t index) const { return {data + index * stride, stride}; }
};

/// The offset of the `index`th element, in row-major order, of a layout's first `rank` dimensions.
inline std::int64_t offset_of(const hotplan_layout& layout, int rank, std::int64_t index) {
  std::int64_t offset = 0;
  for (int dim = rank - 1; dim > 0; --dim) {
    offset += index % layout.sizes[dim] * layout.strides[dim];
    index /= layout.sizes[dim];
  }
  return offset + index * layout.strides[0];
}

/// In the loop over a tail, where vectorizing would cost more in checks than it could save.
inline void keep_scalar() { asm volatile(""); }

/// An input of compute_run: a float for each element, in packet order.
struct Factors {
  static constexpr std::int64_t stride = 1;

  const float* data;
};

/// Sets out[i] to `formula(inputs[i]...)`, which takes floats and vectors of them alike. Each input
/// is Factors or a Run, which may be `out`.
template <class P, class Formula, class... Inputs>
void compute_run(Run<typename P::Element> out, std::int64_t count, Formula formula,
                 Inputs... inputs) {
  using T = typename P::Element;
  std::int64_t at = 0;
  if (out.stride == 1 && ((inputs.stride == 1) && ...)) {
    if constexpr (std::is_same_v<T, Half>) {
#pragma omp simd
      for (std::int64_t i = 0; i < count; ++i) {
        out.data[i] = narrow<T>(formula(widen(inputs.data[i])...));
      }
      return;
    } else {
      const auto apply = [&](auto... packets) {
        return typename P::Packet{formula(packets.first...), formula(packets.second...)};
      };
      for (; at + P::kSize <= count; at += P::kSize) {
        P::store(out.data + at, apply(P::load(inputs.data + at)...));
      }
    }
  }
  const auto read = [&]<class Input>(Input input) {
    if constexpr (std::is_same_v<Input, Factors>) {
      return input.data[P::place_of(at)];
    } else {
      return widen(input[at]);
    }
  };
  for (; at < count; ++at) {
    out[at] = narrow<T>(formula(read(inputs)...));
    keep_scalar();
  }
}

/// An operand of rank 1, which may be absent, as a matrix of one row.
inline Matrix vector_operand(const sdk::Launch& launch, std::uint32_t slot) {
  if (!launch.problem().has(slot)) return {};
  const hotplan_layout& layout = launch.problem().operand(slot);
  return {launch.buffer<std::byte>(slot), 0, 0, layout.strides[0], layout.dtype};
}

/// `count` elements of a present vector: in place if they can be used as they are, else `buffer`.
template <class P>
Factors factors_of(const Matrix& vector, std::int64_t first, std::int64_t count, float* buffer) {
  const Matrix part = vector.from(0, first);
  const bool dense = part.column_stride == 1;
  if (dense && part.dtype == HOTPLAN_DTYPE_F32) {
    return {P::reorder(part.data<float>(), count, buffer)};
  }
  std::int64_t at = 0;
  if (P::kEvenAndOdd && dense && part.dtype == HOTPLAN_DTYPE_BF16) {
    for (; at + P::kSize <= count; at += P::kSize) {
      P::store(buffer + at, P::load(part.data<BFloat16>() + at));
    }
  }
  if (at < count) {
    load_block(part.from(0, at), {1, count - at}, buffer + at);
    P::reorder(buffer + at, count - at, buffer + at);
  }
  return {buffer};
}

}  // namespace hotplan::cpu
