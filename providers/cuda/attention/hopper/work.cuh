// What the kernel is given, and what its scheduler warp tells the other warps.
#pragma once

#include <cuda.h>

#include "cuda/attention/hopper/shared.cuh"
#include "cuda/attention/key_tiles.cuh"
#include "cuda/attention/mask_rows.cuh"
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
  __device__ KeyRange<int> keys() const { return tiles.range; }

  KeyTiles tiles;  ///< At least one. The first is not hidden, and may start below 0.
  Job job;
  int past_diagonal;  ///< Of the first row.
  int length;
};

template <class Element, bool Masked, int Depth, int Columns, int Consumers, int Keys,
          int Resident = 1>
struct Shape : BlockShape<Element, Depth, Columns, Consumers, Keys, Resident> {
  using QueuedJob = hopper::QueuedJob;
  static constexpr bool kMasked = Masked;
  static constexpr int kThreads = (Consumers + 1) * kWarpgroupThreads;
  static constexpr int kMaskRowBytes = Keys * sizeof(Element);
  static constexpr int kExtraBytes =
      Masked ? Shape::kConsumerWarps * MaskBuffer::bytes(kMaskRowBytes) : 0;
};

/// The first key of the tile after the one at `key`.
template <class S>
__device__ int next_tile(const KeyTiles& tiles, int key, const Arguments& args) {
  return S::kMasked ? tiles.seek<S::kKeys>(key + S::kKeys, args) : key + S::kKeys;
}

}  // namespace hotplan::cuda::attention::hopper
