// Evenly spaced elements of one type, and loops over them that vectorize when they are neighbours.
#pragma once

#include <hotplan/provider.h>

#include <cstdint>

#include "cpu/elements.hpp"
#include "cpu/matrix.hpp"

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

/// Sets out[i] to `formula(i, inputs[i]...)`, computed in f32. An input may be `out`.
template <class T, class Formula, class... Inputs>
void compute_run(Run<T> out, std::int64_t count, Formula formula, Inputs... inputs) {
  if (out.stride == 1 && ((inputs.stride == 1) && ...)) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
      out.data[i] = narrow<T>(formula(i, widen(inputs.data[i])...));
    }
  } else {
    for (std::int64_t i = 0; i < count; ++i) out[i] = narrow<T>(formula(i, widen(inputs[i])...));
  }
}

/// An operand of rank 1, which may be absent, as a matrix of one row.
inline Matrix vector_operand(const sdk::Launch& launch, std::uint32_t slot) {
  if (!launch.problem().has(slot)) return {};
  const hotplan_layout& layout = launch.problem().operand(slot);
  return {launch.buffer<std::byte>(slot), 0, 0, layout.strides[0], layout.dtype};
}

/// `count` elements of a present vector as dense floats: in place if they are that, else `buffer`.
inline const float* as_floats(const Matrix& vector, std::int64_t first, std::int64_t count,
                              float* buffer) {
  const Matrix part = vector.from(0, first);
  if (part.dtype == HOTPLAN_DTYPE_F32 && part.column_stride == 1) return part.data<float>();
  load_block(part, {1, count}, buffer);
  return buffer;
}

}  // namespace hotplan::cpu
