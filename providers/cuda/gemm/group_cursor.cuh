// Finds the group of a grouped_gemm that a tile belongs to, from the starts on the device.
#pragma once

#include "common/cuda/warp.cuh"
#include "cuda/gemm/arguments.hpp"

namespace hotplan::cuda::gemm {

/// The rows before the first group and those after the last are tiled like groups, but are blank.
template <class Index>
struct RowGroup {
  Index group;  ///< -1 if blank.
  Index first_row, rows;
  Index first_tile;
};

/// Walks the groups 32 at a time, forwards only. A whole warp must use it together.
template <class Index>
class GroupCursor {
 public:
  /// Returns false if there is no such tile. `tiles_of` counts the tiles of so many rows.
  template <class TilesOf>
  __device__ bool seek(GroupStarts starts, Index groups, Index rows, Index tile,
                       const TilesOf& tiles_of, RowGroup<Index>& found) {
    const int lane = threadIdx.x % kWarpSize;
    for (; first_start_ <= groups + 1; first_start_ += kWarpSize) {
      // Each lane has the rows that end at its start.
      const Index start = first_start_ + lane;
      const Index given = start <= groups ? starts.data[start * starts.stride] : rows;
      const Index end_row = scan(min(max(given, first_row_), rows),
                                 [](Index one, Index other) { return max(one, other); });
      const Index previous = __shfl_up_sync(kAllLanes, end_row, 1);
      const Index first_row = lane == 0 ? first_row_ : previous;
      const Index tiles = tiles_of(end_row - first_row);
      const Index end_tile =
          first_tile_ + scan(tiles, [](Index one, Index other) { return one + other; });
      if (const unsigned beyond = __ballot_sync(kAllLanes, tile < end_tile)) {
        const int owner = __ffs(static_cast<int>(beyond)) - 1;
        const Index group = first_start_ + owner - 1;
        found = {group < groups ? group : -1, of_lane(first_row, owner),
                 of_lane(end_row - first_row, owner), of_lane(end_tile - tiles, owner)};
        return true;
      }
      first_row_ = __shfl_sync(kAllLanes, end_row, kWarpSize - 1);
      first_tile_ = __shfl_sync(kAllLanes, end_tile, kWarpSize - 1);
    }
    return false;
  }

 private:
  /// The second shuffle tells the compiler that the warp agrees on it.
  __device__ static Index of_lane(Index value, int lane) {
    return __shfl_sync(kAllLanes, __shfl_sync(kAllLanes, value, lane), 0);
  }

  /// Inclusive, over the lanes.
  template <class Join>
  __device__ static Index scan(Index value, const Join& join) {
#pragma unroll
    for (unsigned distance = 1; distance < kWarpSize; distance *= 2) {
      const Index earlier = __shfl_up_sync(kAllLanes, value, distance);
      if (threadIdx.x % kWarpSize >= distance) value = join(value, earlier);
    }
    return value;
  }

  Index first_start_ = 0;
  Index first_row_ = 0;
  Index first_tile_ = 0;
};

}  // namespace hotplan::cuda::gemm
