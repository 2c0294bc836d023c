#include "cpu/matrix.hpp"

#include <algorithm>

#include "cpu/elements.hpp"
#include "cpu/simd.hpp"

namespace hotplan::cpu {
namespace {

/// Calls `visit(element, index in a dense block)` for every element.
template <class T, class Visit>
void for_each_element(const Matrix& matrix, Shape shape, const Visit& visit) {
  vectorized([&](auto /*bytes*/) {
    const std::int64_t columns = shape.columns;
    const std::int64_t stride = matrix.column_stride;
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      T* const elements = matrix.from(row, 0).data<T>();
      const std::int64_t first = row * columns;
      if (stride == 1) {
#pragma omp simd
        for (std::int64_t i = 0; i < columns; ++i) visit(elements[i], first + i);
      } else {
        for (std::int64_t i = 0; i < columns; ++i) visit(elements[i * stride], first + i);
      }
    }
  });
}

}  // namespace

template <class Real>
void load_block(const Matrix& source, Shape shape, Real* dense) {
  const auto load = [&]<class T>(T /*type*/) {
    if (source.column_stride == 0 && shape.columns > 1) {
      for (std::int64_t row = 0; row < shape.rows; ++row) {
        std::fill_n(dense + row * shape.columns, shape.columns,
                    widen(*source.from(row, 0).data<T>()));
      }
      return;
    }
    for_each_element<T>(source, shape,
                        [dense](T element, std::int64_t index) { dense[index] = widen(element); });
  };
  if constexpr (std::is_same_v<Real, float>) {
    if (source.dtype == sdk::kTypeOf<Float8>) return load(Float8{});
  }
  with_element_type<Real>(source.dtype, load);
}

template <class Real>
void store_block(const Real* dense, Shape shape, const Matrix& target) {
  with_element_type<Real>(target.dtype, [&]<class T>(T /*type*/) {
    for_each_element<T>(target, shape, [dense](T& element, std::int64_t index) {
      element = narrow<T>(dense[index]);
    });
  });
}

template void load_block(const Matrix&, Shape, float*);
template void load_block(const Matrix&, Shape, double*);
template void store_block(const float*, Shape, const Matrix&);
template void store_block(const double*, Shape, const Matrix&);

}  // namespace hotplan::cpu
