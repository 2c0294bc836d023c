// Gives each warp its role.
#pragma once

#include "common/cuda/launch.cuh"
#include "cuda/attention/hopper/consumer.cuh"
#include "cuda/attention/hopper/dense_rows.cuh"
#include "cuda/attention/hopper/producers.cuh"
#include "cuda/attention/hopper/variant.hpp"

namespace hotplan::cuda::attention::hopper {

template <class S>
__device__ void produce(const Work& work, const Shared<S>& shared) {
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  if (warp == 0) return SchedulerWarp<S>(work, shared).run();
  if (threadIdx.x % kWarpSize != 0) return;
  if (warp == 1) return load_tiles(work, shared, shared.keys, false);
  if (warp == 2) return load_tiles(work, shared, shared.values, true);
  store_results(work, shared);
}

template <class S>
__global__ void __launch_bounds__(S::kThreads, S::kResident)
    attend(const __grid_constant__ Work work) {
  // Together they are all that the block has. A lone consumer needs no more than its share.
  constexpr int kProducerRegisters = S::kConsumers == 2 ? 40 : 32;
  constexpr int kConsumerRegisters = S::kConsumers == 2 ? 232 : 160;
  extern __shared__ __align__(1024) char panels[];
  const Shared<S> shared(panels);
  if (threadIdx.x == 0) {
    constexpr int kTmaThreads = 3;
    shared.initialize(kTmaThreads, 1);
    fence_async_proxy();
  }
  pdl_launch_dependents();
  __syncthreads();

  const int warpgroup = warpgroup_index();
  if (warpgroup == 0) {
    if constexpr (S::kConsumers > 1) setmaxnreg_decrease<kProducerRegisters>();
    produce(work, shared);
  } else {
    if constexpr (S::kConsumers > 1) setmaxnreg_increase<kConsumerRegisters>();
    Consumer<S, DenseRows<S>>(work, shared, warpgroup - 1).run();
  }
}

template <class S>
Variant variant(float step_microseconds) {
  return {attend<S>,   S::kDepth,    S::kColumns,       S::kRows,         S::kKeys,
          S::kThreads, S::kResident, Shared<S>::kBytes, step_microseconds};
}

}  // namespace hotplan::cuda::attention::hopper
