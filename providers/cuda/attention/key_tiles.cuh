// The tiles of keys that a tile of rows goes through.
#pragma once

#include <climits>
#include <cstdint>

#include "common/cuda/warp.cuh"
#include "cuda/attention/head_group.cuh"
#include "cuda/attention/mask_summary.cuh"

namespace hotplan::cuda::attention {

/// Tiles lie side by side from `range.begin` on, and those that the mask hides are left out.
struct alignas(16) KeyTiles {
  KeyRange<int> range;
  KeyRange<int> shown_to_all;    ///< No row's summary ends inside it.
  std::uint64_t visible_blocks;  ///< To some row.
  std::uint64_t mixed_blocks;    ///< For some row, so that the mask itself is needed.
  bool has_gaps;                 ///< Whether a block inside the range is not visible.
  bool rows_differ;              ///< Whether a row's own summary shows it more than `shown_to_all`.

  __device__ static KeyTiles unsummarized(const Arguments& args, KeyRange<int> range) {
    constexpr std::uint64_t kAll = ~std::uint64_t{0};
    return {range, {INT_MIN, INT_MAX},
            kAll,  args.mask_dtype == HOTPLAN_DTYPE_NONE ? 0 : kAll,
            false, false};
  }

  /// The first tile from `key` on that is not hidden; at least `range.end` if there is none.
  template <int Keys>
  __device__ int seek(int key, const Arguments& args) const {
    if (!has_gaps || key >= range.end) return key;
    const int shift = args.summaries.block_shift;
    const int block = max(key, 0) >> shift;
    const std::uint64_t ahead = visible_blocks >> block;
    if (ahead == 0) return range.end;
    const int visible = block + __ffsll(static_cast<long long>(ahead)) - 1 << shift;
    return key + max(visible - key, 0) / Keys * Keys;
  }

  __device__ bool reads_mask(int key, int count, const Arguments& args) const {
    if (mixed_blocks == 0 || mixed_blocks == ~std::uint64_t{0}) return mixed_blocks != 0;
    return (mixed_blocks &
            blocks_between(max(key, 0), key + count - 1, args.summaries.block_shift)) != 0;
  }

  __device__ KeyRange<int> shown_to(const Arguments& args, const HeadGroup<int>& group,
                                    int row) const {
    return rows_differ ? summary_of(args, group, min(row, group.rows() - 1)).shown.range()
                       : shown_to_all;
  }
};

__device__ inline std::uint64_t any_lanes_bits(std::uint64_t bits) {
  return std::uint64_t{__reduce_or_sync(kAllLanes, static_cast<unsigned>(bits >> 32U))} << 32U |
         __reduce_or_sync(kAllLanes, static_cast<unsigned>(bits));
}

/// For the `Rows` rows from `first_row` on, as far as they exist. The whole warp must call it.
template <int Rows>
__device__ KeyTiles key_tiles_of(const Arguments& args, const HeadGroup<int>& group,
                                 int first_row) {
  const auto unsummarized = [&] {
    return KeyTiles::unsummarized(args, group.seen_by_any(first_row, Rows));
  };
  if (args.summaries.rows == nullptr) return unsummarized();
  constexpr int kRowsOfLane = (Rows + kWarpSize - 1) / kWarpSize;
  const int last_row = min(first_row + Rows, group.rows()) - 1;
  const auto own_row = [&](int at) {
    return min(first_row + at * kWarpSize + static_cast<int>(threadIdx.x % kWarpSize), last_row);
  };
  ShownKeys shown[kRowsOfLane];
#pragma unroll
  for (int at = 0; at < kRowsOfLane; ++at) shown[at] = summary_of(args, group, own_row(at)).shown;
  KeyRange<int> to_all{0, INT_MAX};
  KeyRange<int> to_any{INT_MAX, 0};
  bool holds = true;
  bool is_mixed = false;
#pragma unroll
  for (int at = 0; at < kRowsOfLane; ++at) {
    const KeyRange<int> seen = group.seen_by(own_row(at));
    const KeyRange<int> own = seen.within(shown[at].range());
    if (shown[at].has_lowest()) holds &= shown[at].outweigh_lowest(seen);
    is_mixed |= shown[at].is_mixed();
    to_all = to_all.within(shown[at].range());
    if (!own.empty()) to_any = {min(to_any.begin, own.begin), max(to_any.end, own.end)};
  }
  if (!__all_sync(kAllLanes, holds)) return unsummarized();
  to_all = {__reduce_max_sync(kAllLanes, to_all.begin), __reduce_min_sync(kAllLanes, to_all.end)};
  to_any.end = __reduce_max_sync(kAllLanes, to_any.end);
  to_any.begin = min(__reduce_min_sync(kAllLanes, to_any.begin), to_any.end);
  KeyTiles tiles{to_any, to_all, ~std::uint64_t{0},
                 0,      false,  to_all.begin > to_any.begin || to_all.end < to_any.end};
  // Plain runs that share a key leave no gap.
  if (to_any.empty() || (!to_all.empty() && !__any_sync(kAllLanes, is_mixed))) return tiles;
  std::uint64_t visible = 0;
  std::uint64_t mixed = 0;
#pragma unroll 2
  for (int at = 0; at < kRowsOfLane; ++at) {
    const MaskSummary& summary = summary_of(args, group, own_row(at));
    visible |= summary.visible_blocks;
    mixed |= summary.mixed_blocks;
  }
  tiles.visible_blocks = any_lanes_bits(visible);
  tiles.mixed_blocks = any_lanes_bits(mixed);
  tiles.has_gaps = (blocks_between(to_any.begin, to_any.end - 1, args.summaries.block_shift) &
                    ~tiles.visible_blocks) != 0;
  return tiles;
}

}  // namespace hotplan::cuda::attention
