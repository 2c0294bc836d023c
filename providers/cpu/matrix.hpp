// A strided matrix of any element type, and copies between it and dense accumulators.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace hotplan::cpu {

struct Matrix {
  std::byte* base = nullptr;
  std::int64_t offset = 0;  ///< In elements. Apart from `base`, which is null while planning.
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  std::int32_t dtype = HOTPLAN_DTYPE_NONE;

  bool present() const { return dtype != HOTPLAN_DTYPE_NONE; }
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(base) + offset;
  }
  std::byte* address() const { return base + offset * sdk::element_size(dtype); }
  /// The part that starts at this element.
  Matrix from(std::int64_t row, std::int64_t column) const {
    const std::int64_t start = offset + row * row_stride + column * column_stride;
    return {base, start, row_stride, column_stride, dtype};
  }
  Matrix transposed() const { return {base, offset, column_stride, row_stride, dtype}; }
};

template <class Real>
Matrix row_major(Real* data, std::int64_t row_stride) {
  return {reinterpret_cast<std::byte*>(data), 0, row_stride, 1,
          sdk::kTypeOf<std::remove_const_t<Real>>};
}

struct Shape {
  std::int64_t rows;
  std::int64_t columns;
};

/// Widens `source` into `dense`, row after row. Real is its type's accumulator.
template <class Real>
void load_block(const Matrix& source, Shape shape, Real* dense);

/// The reverse, rounding each element once.
template <class Real>
void store_block(const Real* dense, Shape shape, const Matrix& target);

}  // namespace hotplan::cpu
