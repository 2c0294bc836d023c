// Gives each warpgroup its role.
#pragma once

#include "common/cuda/launch.cuh"
#include "cuda/attention/hopper/consumer.cuh"
#include "cuda/attention/hopper/producers.cuh"

namespace hotplan::cuda::attention::hopper {

template <class S>
__device__ void produce(const Work& work, const Shared<S>& shared) {
  using Ring = typename Shared<S>::KeyRing;
  const int warp = threadIdx.x / kWarpSize;
  if (threadIdx.x % kWarpSize != 0 || warp == 3) return;
  const Arguments& args = work.args;
  const CUtensorMap& map = warp == 0 ? work.k : warp == 1 ? work.v : work.q;
  prefetch_map(map);
  if (warp == 2) prefetch_map(work.out);
  // These threads alone touch global memory.
  wait_for_previous_kernel();
  if (warp == 2) return exchange_rows(work, shared);
  stream_tiles<S>(work, warp == 0 ? Ring(shared.keys) : Ring(shared.values), map,
                  warp == 0 ? args.k : args.v,
                  static_cast<int>(warp == 0 ? args.teams_per_k_head : args.teams_per_v_head));
}

template <class S>
__global__ void __launch_bounds__(S::kThreads, 1) attend(const __grid_constant__ Work work) {
  // Together they are all that the block has. A lone consumer needs no more than its share.
  constexpr int kProducerRegisters = S::kGroups == 2 ? 40 : 32;
  constexpr int kConsumerRegisters = S::kGroups == 2 ? 232 : 160;
  extern __shared__ __align__(1024) char panels[];
  const Shared<S> shared(panels);
  if (threadIdx.x == 0) {
    shared.initialize();
    publish_to_bulk_copies();
  }
  let_next_kernel_start();
  __syncthreads();

  // The shuffle tells the compiler that a warp agrees on it.
  const int group = __shfl_sync(kAllLanes, threadIdx.x / kGroupThreads, 0);
  if (group == 0) {
    if constexpr (S::kGroups > 1) keep_registers<kProducerRegisters>();
    produce(work, shared);
  } else {
    if constexpr (S::kGroups > 1) claim_registers<kConsumerRegisters>();
    Consumer<S>(work, shared, group - 1).run();
  }
}

}  // namespace hotplan::cuda::attention::hopper
