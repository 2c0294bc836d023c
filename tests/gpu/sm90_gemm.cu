// The two blocks of a cluster take tiles one above the other. Each loads its own rows of a, and
// multicasts half of the tile of b that they share.
#include "sm90_gemm.hpp"

#include "common/cuda/launch.cuh"
#include "common/cuda/tile_scheduler.cuh"
#include "cuda/sm90/cluster.cuh"
#include "cuda/sm90/pipeline.cuh"
#include "cuda/sm90/tensor_map.hpp"

namespace hotplan::gpu_support {
namespace {

using namespace cuda;

constexpr int kClusterSize = 2;
constexpr int kColumns = 64;
constexpr int kStages = 2;
using Tiles = TilePipeline<kStages, kWgmmaRows, kPanelColumns>;
constexpr int kSharedBytes = 2 * (Tiles::kBytes + Tiles::kBarrierBytes);

struct Work {
  CUtensorMap a, b;
  Sm90Gemm gemm;
};

/// `visit` gets the block's first row and column of each tile.
template <class Visit>
__device__ void for_each_tile(const Sm90Gemm& gemm, const Visit& visit) {
  const int across = ceil_div(gemm.n, kColumns);
  const int tiles = across * ceil_div(gemm.m, kClusterSize * kWgmmaRows);
  TileScheduler scheduler(blockIdx.x / kClusterSize, gridDim.x / kClusterSize);
  for (int tile = scheduler.next(); tile < tiles; tile = scheduler.next()) {
    visit((tile / across * kClusterSize + cluster_rank()) * kWgmmaRows, tile % across * kColumns);
  }
}

__device__ void produce(const Work& work, const Tiles& a, const Tiles& b) {
  const int own_columns = cluster_rank() * kColumns / kClusterSize;
  Tiles::State state;
  for_each_tile(work.gemm, [&](int row, int column) {
    for (int at = 0; at < work.gemm.k; at += kPanelColumns, state.advance()) {
      b.wait_until_empty(state);
      a.load(state.stage, work.a, {at, row, 0, 0});
      b.full(state.stage).arrive_expecting(Tiles::kStageBytes);
      tma_load_multicast(b.tile(state.stage) + own_columns * kPanelRowBytes, work.b,
                         {at, column + own_columns, 0, 0}, b.full(state.stage),
                         (1U << kClusterSize) - 1);
    }
  });
}

__device__ void consume(const Sm90Gemm& gemm, const Tiles& a, const Tiles& b) {
  const int lane = threadIdx.x % kWarpSize;
  Tiles::State state;
  for_each_tile(gemm, [&](int first_row, int first_column) {
    float sums[kColumns / 8][4] = {};
    for (int at = 0; at < gemm.k; at += kPanelColumns, state.advance()) {
      a.wait_until_full(state);
      b.wait_until_full(state);
      fence_accumulators(sums);
      wgmma_fence();
#pragma unroll
      for (int step = 0; step < kPanelColumns / 16; ++step) {
        wgmma<__nv_bfloat16, Major::k>(
            sums, a.descriptor(state.stage).moved(Tiles::column_step_bytes(step)),
            b.descriptor(state.stage).moved(Tiles::column_step_bytes(step)), true);
      }
      wgmma_commit();
      wgmma_wait<0>();
      fence_accumulators(sums);
      if (lane < kClusterSize) arrive_in_block(b.empty(state.stage), lane);
    }
#pragma unroll
    for (int at = 0; at < kColumns / 2; ++at) {
      const int row = first_row + threadIdx.x / kWarpSize * 16 + lane / 4 + at % 4 / 2 * 8;
      const int column = first_column + at / 4 * 8 + lane % 4 * 2 + at % 2;
      if (row < gemm.m && column < gemm.n) gemm.out[row * gemm.n + column] = sums[at / 4][at % 4];
    }
  });
}

__global__ void multiply(const __grid_constant__ Work work) {
  extern __shared__ __align__(1024) char shared[];
  const std::uint32_t start = shared_address(shared);
  const Tiles a(start, start + 2 * Tiles::kBytes);
  const Tiles b(start + Tiles::kBytes, start + 2 * Tiles::kBytes + Tiles::kBarrierBytes);
  if (threadIdx.x == 0) {
    // A stage of a is free when that of b is, which every consumer warp of the cluster releases.
    a.initialize(1, 1);
    b.initialize(1, kClusterSize * kWarpgroupThreads / kWarpSize);
    fence_async_proxy();
  }
  cluster_sync();
  if (warpgroup_index() == 0) {
    consume(work.gemm, a, b);
  } else if (threadIdx.x == kWarpgroupThreads) {
    produce(work, a, b);
  }
  __syncwarp();
  cluster_sync();
}

}  // namespace

void launch(const Sm90Gemm& gemm, int clusters, void* stream) {
  const auto map = [&](void* data, int rows, int box) {
    return make_tensor_map(data, gemm.k, {TmaDimension{rows, gemm.k, box}, {1, 0}, {1, 0}});
  };
  launch_kernel(
      multiply, clusters * kClusterSize, kWarpgroupThreads + kWarpSize, stream,
      Work{map(gemm.a, gemm.m, kWgmmaRows), map(gemm.b, gemm.n, kColumns / kClusterSize), gemm},
      kSharedBytes, {.cluster_size = kClusterSize});
}

}  // namespace hotplan::gpu_support
