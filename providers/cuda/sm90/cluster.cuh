// Thread block clusters, which LaunchOptions::cluster_size asks for.
#pragma once

#include <cstdint>

#include "cuda/sm90/mbarrier.cuh"

namespace hotplan::cuda {

__device__ inline int cluster_rank() {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

/// Of every thread of the cluster. It must come between a block's set-up of its barriers and
/// another's use of them, and again before a block exits.
__device__ inline void cluster_sync() {
  asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

/// Arrives at the barrier that has the same place in the block of this rank.
__device__ inline void arrive_in_block(MBarrier barrier, int rank) {
  asm volatile(
      "{\n"
      ".reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %0, %1;\n"
      "mbarrier.arrive.shared::cluster.b64 _, [remote];\n"
      "}" ::"r"(barrier.address()),
      "r"(rank)
      : "memory");
}

}  // namespace hotplan::cuda
