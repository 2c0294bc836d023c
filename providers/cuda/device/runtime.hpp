#pragma once

#include <cuda_runtime_api.h>

#include "common/cuda/status.hpp"

namespace hotplan::cuda {

/// CUDA's runtime, for gpu::RuntimeDevice.
struct Runtime {
  using Stream = cudaStream_t;
  using Event = cudaEvent_t;
  using Pool = cudaMemPool_t;
  using PoolProperties = cudaMemPoolProps;

  static constexpr auto kNotReady = cudaErrorNotReady;
  static constexpr auto kHasPools = cudaDevAttrMemoryPoolsSupported;
  static constexpr auto kPinned = cudaMemAllocationTypePinned;
  static constexpr auto kOnDevice = cudaMemLocationTypeDevice;
  static constexpr auto kToDevice = cudaMemcpyHostToDevice;
  static constexpr auto kToHost = cudaMemcpyDeviceToHost;
  static constexpr unsigned kNonBlocking = cudaStreamNonBlocking;
  static constexpr unsigned kTimed = cudaEventDefault;
  static constexpr unsigned kUntimed = cudaEventDisableTiming;

  static constexpr auto check = cuda::check;
  static constexpr auto check_unless_exiting = cuda::check_unless_exiting;
  static constexpr auto succeeded = cuda::succeeded;
  static constexpr auto attribute = cudaDeviceGetAttribute;
  static constexpr auto allocate = cudaMalloc;
  static constexpr auto free = cudaFree;
  static constexpr auto create_pool = cudaMemPoolCreate;
  static constexpr auto destroy_pool = cudaMemPoolDestroy;
  static constexpr auto allocate_from_pool = cudaMallocFromPoolAsync;
  static constexpr auto free_to_pool = cudaFreeAsync;
  static constexpr auto copy = cudaMemcpyAsync;
  static constexpr auto create_stream = cudaStreamCreateWithFlags;
  static constexpr auto destroy_stream = cudaStreamDestroy;
  static constexpr auto synchronize_stream = cudaStreamSynchronize;
  static constexpr auto create_event = cudaEventCreateWithFlags;
  static constexpr auto destroy_event = cudaEventDestroy;
  static constexpr auto query_event = cudaEventQuery;
  static constexpr auto synchronize_event = cudaEventSynchronize;
  static constexpr auto elapsed = cudaEventElapsedTime;
};

}  // namespace hotplan::cuda
