// Gives each warp its role. The consumers are those of `attention`.
#pragma once

#include <type_traits>

#include "cuda/varlen_attention/hopper/cache_loader.cuh"
#include "cuda/varlen_attention/hopper/packed_rows.cuh"
#include "cuda/varlen_attention/hopper/producers.cuh"

namespace hotplan::cuda::attention::varlen::hopper {

/// Where the two have one type, they share their code, of which the instruction cache holds little.
template <class Keys, class Values, class Run>
__device__ void with_either(bool second, const Keys& keys, const Values& values, const Run& run) {
  if constexpr (std::is_same_v<Keys, Values>) {
    run(second ? values : keys);
  } else {
    second ? run(values) : run(keys);
  }
}

template <class S>
__device__ void produce(const Work& work, const Shared<S>& shared, char* panels) {
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  if (warp == 0) return queue_jobs(work, shared, reinterpret_cast<std::int32_t*>(panels));
  if (warp == 3) return load_queries(work, shared);
  const auto load = [&]<class Tiles>(const Tiles& tiles) {
    CacheLoader<S, Tiles>(work, shared, tiles, warp == 2).run();
  };
  if constexpr (S::kFloat8) {
    const Extras<S> raw(shared);
    if (warp < 3) return with_either(warp == 2, raw.keys, raw.values, load);
    const bool values = warp >= 4 + kWideningWarps;
    if constexpr (S::kDepth == S::kColumns) {
      widen_cache<S, S::kDepth>(shared, values ? raw.values : raw.keys,
                                values ? shared.values : shared.keys);
    } else {
      values ? widen_cache<S, S::kColumns>(shared, raw.values, shared.values)
             : widen_cache<S, S::kDepth>(shared, raw.keys, shared.keys);
    }
  } else {
    with_either(warp == 2, shared.keys, shared.values, load);
  }
}

template <class S>
__global__ void __launch_bounds__(S::kThreads, 1) attend(const __grid_constant__ Work work) {
  constexpr bool kMovesRegisters = S::kProducers + S::kConsumers > 2;
  constexpr int kProducerRegisters = S::kConsumers == 3 ? 32 : S::kFloat8 ? 40 : 56;
  constexpr int kConsumerRegisters = S::kConsumers == 3 ? 160 : S::kThreads == 512 ? 216 : 224;
  extern __shared__ __align__(1024) char panels[];
  const Shared<S> shared(panels);
  if (threadIdx.x == 0) {
    // Every warp but the scheduler's releases a job.
    shared.initialize(S::kThreads / kWarpSize - 1, S::kFloat8 ? kWideningWarps : 1);
    const Extras<S> extras(shared);
    extras.nearly_loaded.initialize(1);
    if constexpr (S::kFloat8) {
      extras.keys.initialize(1, kWideningWarps);
      extras.values.initialize(1, kWideningWarps);
    }
    fence_async_proxy();
  }
  pdl_launch_dependents();
  __syncthreads();

  const int warpgroup = warpgroup_index();
  if (warpgroup < S::kProducers) {
    if constexpr (kMovesRegisters) setmaxnreg_decrease<kProducerRegisters>();
    produce(work, shared, panels);
  } else {
    if constexpr (kMovesRegisters) setmaxnreg_increase<kConsumerRegisters>();
    attention::hopper::Consumer<S, PackedRows<S>>(work, shared, warpgroup - S::kProducers).run();
  }
}

}  // namespace hotplan::cuda::attention::varlen::hopper
