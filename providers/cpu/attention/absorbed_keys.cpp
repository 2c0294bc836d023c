#include "cpu/attention/absorbed_keys.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "cpu/attention/mask.hpp"
#include "cpu/elements.hpp"
#include "cpu/simd.hpp"

namespace hotplan::cpu::attention {
namespace {

/// With q, k and d_qk * scale below this, a score is below about 2^96. Half a unit in the last
/// place of the mask's number is 2^103. Sums of v below it cannot overflow.
constexpr float kOrdinary = 0x1p32F;
constexpr std::int64_t kRowsAhead = 8;

/// Whether every element is below kOrdinary. Calls `visit(column, element)` for each.
template <class Visit>
bool is_ordinary(const Matrix& matrix, Shape shape, const Visit& visit) {
  // As integers, the magnitudes keep their order and a NaN is the largest.
  alignas(64) std::int32_t largest[kMostColumns];
  const std::int64_t width = std::min(shape.columns, kMostColumns);
  std::fill_n(largest, width, 0);
  with_element_type<float>(matrix.dtype, [&]<class T>(T /*type*/) {
    vectorized([&](auto /*bytes*/) {
      const Visit own = visit;
      const auto take = [&](std::int64_t at, T element) {
        const float value = widen(element);
        largest[at] = std::max(largest[at], std::bit_cast<std::int32_t>(std::fabs(value)));
        own(at, value);
      };
      for (std::int64_t row = 0; row < shape.rows; ++row) {
        for (std::int64_t first = 0; first < shape.columns; first += width) {
          const T* const elements = matrix.from(row, first).data<T>();
          const std::int64_t count = std::min(width, shape.columns - first);
          if (const std::int64_t stride = matrix.column_stride; stride != 1) {
            for (std::int64_t i = 0; i < count; ++i) take(i, elements[i * stride]);
            continue;
          }
          // Rows may lie a page apart, where the hardware does not read ahead.
          const T* const ahead =
              matrix.from(std::min(row + kRowsAhead, shape.rows - 1), first).data<T>();
          for (std::int64_t i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(ahead + i);
#pragma omp simd
          for (std::int64_t i = 0; i < count; ++i) take(i, elements[i]);
        }
      }
    });
  });
  return *std::max_element(largest, largest + width) < std::bit_cast<std::int32_t>(kOrdinary);
}

}  // namespace

bool take_in_absorbed(const Call& call, const Block& block, Range keys, const Softmax& softmax) {
  const std::int64_t depth = call.size(HOTPLAN_ATTENTION_D_QK);
  if (block.columns.size() == 0 || !call.inside_band(block, keys) ||
      std::fabs(call.scale()) * static_cast<float>(depth) >= kOrdinary) {
    return false;
  }
  const auto only_check = [](std::int64_t /*column*/, float /*element*/) {};
  for (std::int64_t row = 0; row < block.rows.size(); ++row) {
    if (!is_ordinary(call.row(HOTPLAN_ATTENTION_Q, block, row), {1, depth}, only_check)) {
      return false;
    }
  }
  alignas(64) float sum[kMostColumns];
  std::fill_n(sum, block.columns.size(), 0.F);
  const auto add = [&sum](std::int64_t column, float element) { sum[column] += element; };
  if (!is_ordinary(call.run_from(HOTPLAN_ATTENTION_K, block, keys.first).rows, {keys.size(), depth},
                   only_check) ||
      !is_ordinary(
          call.run_from(HOTPLAN_ATTENTION_V, block, keys.first).rows.from(0, block.columns.first),
          {keys.size(), block.columns.size()}, add)) {
    return false;
  }
  float lowest = 0;
  load_mask_row(call.row(HOTPLAN_ATTENTION_MASK, block, 0).from(0, keys.first), 1, &lowest, 1);
  softmax.merge_alike(lowest, keys.size(), sum);
  return true;
}

}  // namespace hotplan::cpu::attention
