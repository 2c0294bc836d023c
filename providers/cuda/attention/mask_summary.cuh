// What one pass over the mask has found in each of its rows.
#pragma once

#include <cstdint>

#include "cuda/attention/head_group.cuh"

namespace hotplan::cuda::attention {

/// False and -infinity hide a key. So does the lowest bf16 or f32, but only from a query that also
/// sees an ordinary key, beside which its weight is exactly 0.
struct alignas(32) MaskSummary {
  /// From the first key that is not hidden to the last. Padding, causal, window and document masks
  /// leave a row just such a run, and then no kernel reads the mask itself.
  KeyRange<int> shown;
  bool has_lowest;
  std::uint64_t visible_blocks;  ///< Those with a key that is not hidden.
  std::uint64_t mixed_blocks;    ///< Those in which `shown` has a hole or a bias.

  /// Whether it holds for a query that the diagonal, the window and the length leave these keys.
  __device__ bool holds_within(KeyRange<int> seen) const {
    if (!has_lowest || seen.empty()) return true;
    return !shown.within(seen).empty() &&
           (mixed_blocks == 0 || seen.has(shown.begin) || seen.has(shown.end - 1));
  }
};

/// The bits of the blocks that hold the keys from `first` to `last`.
__device__ inline std::uint64_t blocks_between(int first, int last, int block_shift) {
  return ~std::uint64_t{0} << (first >> block_shift) &
         ~std::uint64_t{0} >> (63 - min(last >> block_shift, 63));
}

__device__ inline const MaskSummary& summary_of(const Arguments& args, const HeadGroup<int>& group,
                                                int row) {
  const MaskSummaries& all = args.summaries;
  return all.rows[group.offset(row, all.batch_stride, all.head_stride, all.query_stride)];
}

}  // namespace hotplan::cuda::attention
