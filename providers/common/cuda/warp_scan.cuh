// Exchanges between the lanes of a warp, all of which must take part.
#pragma once

#include "common/cuda/warp.cuh"

namespace hotplan::cuda {

__device__ inline float warp_sum(float own) {
#pragma unroll
  for (int bits = 1; bits < kWarpSize; bits *= 2) own += __shfl_xor_sync(kAllLanes, own, bits);
  // This tells the compiler that the lanes agree.
  return __shfl_sync(kAllLanes, own, 0);
}

/// Over the lanes up to and including this one.
template <class Value, class Combine>
__device__ Value warp_scan(Value own, const Combine& combine) {
#pragma unroll
  for (int step = 1; step < kWarpSize; step *= 2) {
    const Value before = __shfl_up_sync(kAllLanes, own, step);
    if (threadIdx.x % kWarpSize >= step) own = combine(before, own);
  }
  return own;
}

template <class Value>
__device__ Value warp_running_sum(Value own) {
  return warp_scan(own, [](Value one, Value other) { return one + other; });
}

template <class Pointee>
__device__ Pointee* pointer_of_lane(Pointee* own, int lane) {
  return reinterpret_cast<Pointee*>(
      __shfl_sync(kAllLanes, reinterpret_cast<unsigned long long>(own), lane));
}

template <class Value>
__device__ Value of_last_lane(Value own) {
  return __shfl_sync(kAllLanes, own, kWarpSize - 1);
}

}  // namespace hotplan::cuda
