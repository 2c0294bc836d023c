// What a Hopper kernel is given.
#pragma once

#include <cuda.h>

#include "cuda/gemm/epilogue.cuh"
#include "cuda/gemm/hopper/tiling.hpp"
#include "cuda/gemm/tile_order.cuh"
#include "cuda/sm90/wgmma.cuh"

namespace hotplan::cuda::gemm::hopper {

/// A step of k takes 128 bytes from each column of b. A panel has 64 such columns.
inline constexpr int kPanelBytes = kPanelColumns * kPanelRowBytes;
inline constexpr int kMostStages = 16;
/// While the pipeline still needs its stages, a tile is staged this many rows at a time.
inline constexpr int kChunkRows = 16;
inline constexpr int kChunkBytes = kChunkRows * staged_pitch(2 * kPanelColumns);

/// Shared memory holds the stages, each with b's panels and then a's, then a chunk for each
/// warpgroup, and then the barriers.
struct Work {
  CUtensorMap a, b;
  Epilogue epilogue;
  TileOrder order;  ///< Of the tiles of whole clusters.
  Divisor cluster_blocks, splits, stages;
  int clusters;
  int steps, prefetched_steps;
  int rows, panels;
  int a_panel_bytes, stage_bytes, chunks_offset, barriers_offset;
  Multicast multicast;
  bool a_batched, b_batched;
};

}  // namespace hotplan::cuda::gemm::hopper
