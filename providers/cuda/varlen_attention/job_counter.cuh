// Gives a block the numbers of its jobs.
#pragma once

#include "common/cuda/tile_scheduler.cuh"
#include "common/cuda/warp.cuh"
#include "cuda/varlen_attention/schedule.hpp"

namespace hotplan::cuda::attention::varlen {

/// A block's first job has its own number. The others come from the counter in the workspace, or
/// without one are dealt in turn. All lanes of a warp make the same calls.
class JobCounter {
 public:
  __device__ JobCounter() { in_turn_.next(); }

  __device__ int next(const Schedule& schedule) {
    Counters* const counters = schedule.space.counters;
    if (counters == nullptr) return in_turn_.next();
    if (!is_open_) open(*counters, schedule.tag);
    is_open_ = true;
    return gridDim.x + __shfl_sync(kAllLanes, leads() ? atomicAdd(&counters->next_job, 1) : 0, 0);
  }

 private:
  __device__ static bool leads() { return threadIdx.x % kWarpSize == 0; }

  /// As Counters describes.
  __device__ static void open(Counters& counters, unsigned long long tag) {
    if (leads() && atomicExch(&counters.claimed, tag) != tag) {
      counters.next_job = 0;
      asm volatile("st.release.gpu.b64 [%0], %1;" ::"l"(&counters.ready), "l"(tag) : "memory");
    }
    unsigned long long ready = 0;
    while (!__all_sync(kAllLanes, ready == tag))
      asm volatile("ld.acquire.gpu.b64 %0, [%1];" : "=l"(ready) : "l"(&counters.ready) : "memory");
  }

  TileScheduler in_turn_{static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x)};
  bool is_open_ = false;
};

}  // namespace hotplan::cuda::attention::varlen
