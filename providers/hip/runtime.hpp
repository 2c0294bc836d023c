#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>

#include "common/hip/status.hpp"

namespace hotplan::hip {

/// HIP's runtime, for gpu::RuntimeDevice.
struct Runtime {
  using Stream = hipStream_t;
  using Event = hipEvent_t;
  using Pool = hipMemPool_t;
  using PoolProperties = hipMemPoolProps;

  static constexpr auto kNotReady = hipErrorNotReady;
  static constexpr auto kHasPools = hipDeviceAttributeMemoryPoolsSupported;
  static constexpr auto kPinned = hipMemAllocationTypePinned;
  static constexpr auto kOnDevice = hipMemLocationTypeDevice;
  static constexpr auto kToDevice = hipMemcpyHostToDevice;
  static constexpr auto kToHost = hipMemcpyDeviceToHost;
  static constexpr unsigned kNonBlocking = hipStreamNonBlocking;
  static constexpr unsigned kTimed = hipEventDefault;
  static constexpr unsigned kUntimed = hipEventDisableTiming;

  static constexpr auto check = hip::check;
  static constexpr auto check_unless_exiting = hip::check_unless_exiting;
  static constexpr auto succeeded = hip::succeeded;
  static constexpr auto attribute = hipDeviceGetAttribute;
  static constexpr hipError_t (*allocate)(void**, std::size_t) = hipMalloc;
  static constexpr auto free = hipFree;
  static constexpr auto create_pool = hipMemPoolCreate;
  static constexpr auto destroy_pool = hipMemPoolDestroy;
  static constexpr hipError_t (*allocate_from_pool)(void**, std::size_t, Pool,
                                                    Stream) = hipMallocFromPoolAsync;
  static constexpr auto free_to_pool = hipFreeAsync;
  static constexpr auto copy = hipMemcpyAsync;
  static constexpr auto create_stream = hipStreamCreateWithFlags;
  static constexpr auto destroy_stream = hipStreamDestroy;
  static constexpr auto synchronize_stream = hipStreamSynchronize;
  static constexpr auto create_event = hipEventCreateWithFlags;
  static constexpr auto destroy_event = hipEventDestroy;
  static constexpr auto query_event = hipEventQuery;
  static constexpr auto synchronize_event = hipEventSynchronize;
  static constexpr auto elapsed = hipEventElapsedTime;
};

}  // namespace hotplan::hip
