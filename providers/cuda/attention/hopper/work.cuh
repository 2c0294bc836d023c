// What the kernel is given, and what its scheduler warp tells the other warps.
#pragma once

#include <cuda.h>

#include "cuda/attention/key_tiles.cuh"
#include "cuda/attention/tile_order.cuh"

namespace hotplan::cuda::attention::hopper {

struct Work {
  CUtensorMap q, k, v, out;  ///< Over columns, heads, positions and batches.
  Arguments args;            ///< Its group size is a power of two.
  int group_shift;
  Schedule schedule;
  TileOrder order;
};

struct QueuedJob {
  /// The last entry of a block's queue is no job.
  __device__ bool ends_queue() const { return job.split.count == 0; }

  KeyTiles tiles;  ///< At least one. The first is not hidden, and may start below 0.
  Job job;
  int past_diagonal;  ///< Of the first row.
  int length;
};

}  // namespace hotplan::cuda::attention::hopper
