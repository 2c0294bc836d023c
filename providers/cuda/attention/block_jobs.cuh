// What the portable kernels share: a block's loop over its jobs, and hiding keys from a warp's
// rows.
#pragma once

#include "common/cuda/tile_scheduler.cuh"
#include "cuda/attention/key_tiles.cuh"
#include "cuda/attention/softmax.cuh"
#include "cuda/attention/tile_order.cuh"

namespace hotplan::cuda::attention {

/// Every thread of the block calls `run` with each job. Shared memory is free between two.
template <class Run>
__device__ void for_each_job(const Arguments& args, const Schedule& schedule,
                             const TileOrder& order, const Run& run) {
  __shared__ int next;
  const int splits = schedule.split_count(args);
  TileScheduler scheduler(blockIdx.x, gridDim.x, schedule.tile_counter);
  for (int number = scheduler.next(); number < order.count(splits); number = next) {
    run(order.job(number, schedule, splits));
    if (schedule.splits == nullptr) return;
    __syncthreads();
    if (threadIdx.x == 0) next = scheduler.next();
    __syncthreads();
  }
}

/// Hides what the diagonal, the window, the length or a row's summary does.
template <int Tiles>
__device__ void hide_unseen(float (&scores)[Tiles][4], const Arguments& args,
                            const HeadGroup<int>& group, const KeyTiles& tiles, int first_row,
                            int key) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row =
        min(first_row + static_cast<int>(threadIdx.x % kWarpSize / 4) + half * 8, group.rows() - 1);
    hide_unseen(scores, half, group.seen_by(row).within(tiles.shown_to(args, group, row)), key);
  }
}

}  // namespace hotplan::cuda::attention
