// What one pass over the mask has found in each of its rows.
#pragma once

#include <climits>
#include <cstdint>

#include "cuda/attention/head_group.cuh"

namespace hotplan::cuda::attention {

/// From a row's first key that is not hidden to its last. Padding, causal, window and document
/// masks leave a row just such a run, and then no kernel reads the mask itself.
///
/// False and -infinity hide a key. So does the lowest bf16 or f32, but only from a query that also
/// sees an ordinary key, beside which its weight is exactly 0.
class alignas(8) ShownKeys {
 public:
  ShownKeys() = default;
  __device__ ShownKeys(KeyRange<int> range, bool has_lowest, bool is_mixed)
      : begin_(range.begin | (has_lowest ? INT_MIN : 0)),
        end_(range.end | (is_mixed ? INT_MIN : 0)) {}

  __device__ KeyRange<int> range() const { return {begin_ & INT_MAX, end_ & INT_MAX}; }
  __device__ bool has_lowest() const { return begin_ < 0; }
  /// Whether the run has a hole or a bias.
  __device__ bool is_mixed() const { return end_ < 0; }

  /// Whether a query that the diagonal, the window and the length leave these keys is sure to see
  /// an ordinary one, if it sees any.
  __device__ bool outweigh_lowest(KeyRange<int> seen) const {
    const KeyRange<int> run = range();
    return seen.empty() || (!run.within(seen).empty() &&
                            (!is_mixed() || seen.has(run.begin) || seen.has(run.end - 1)));
  }

 private:
  int begin_;
  int end_;
};

struct MaskSummary {
  ShownKeys shown;
  std::uint64_t visible_blocks;  ///< Those with a key that is not hidden.
  std::uint64_t mixed_blocks;    ///< Those in which `shown` has a hole or a bias.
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
