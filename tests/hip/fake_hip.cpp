#include <hip/hip_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "hip/fake_rocm.hpp"

namespace hotplan::fake_rocm {

State& state() {
  static State& immortal = *new State;
  return immortal;
}

int& current_gpu() {
  thread_local int index = 0;
  return index;
}

}  // namespace hotplan::fake_rocm

namespace {

using hotplan::fake_rocm::current_gpu;
using hotplan::fake_rocm::state;

struct Block {
  std::size_t bytes;
  int gpu;
};

/// Highest address first.
auto& blocks() {
  static auto& immortal = *new std::map<const char*, Block, std::greater<>>;
  return immortal;
}

template <class Target, class Value>
hipError_t answer(Target* target, Value value) {
  *target = value;
  return hipSuccess;
}

/// A stream, an event or a pool, of which only the address counts.
template <class Handle>
hipError_t create(Handle* handle) {
  return answer(handle, reinterpret_cast<Handle>(new char));
}

hipError_t destroy(void* handle) {
  delete static_cast<char*>(handle);
  return hipSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-*): the names are HIP's.
hipError_t hipGetLastError() { return hipSuccess; }
const char* hipGetErrorString(hipError_t) { return "a fake error"; }
hipError_t hipGetDeviceCount(int* count) { return answer(count, 2); }
hipError_t hipGetDevice(int* index) { return answer(index, current_gpu()); }
hipError_t hipSetDevice(int index) { return answer(&current_gpu(), index); }
/// GPU 0 has memory pools, and GPU 1 has none.
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t, int index) {
  return answer(value, index == 0 ? 1 : 0);
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int) {
  std::strcpy(properties->name, "Fake Instinct");
  std::strcpy(properties->gcnArchName, "gfx942");
  return answer(&properties->multiProcessorCount, 304);
}
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  thread_local hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
  std::swap(*mode, current);
  return hipSuccess;
}

hipError_t hipMalloc(void** memory, std::size_t bytes) {
  *memory = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  const std::scoped_lock lock(state().mutex);
  blocks()[static_cast<const char*>(*memory)] = {bytes, current_gpu()};
  return hipSuccess;
}
hipError_t hipFree(void* memory) {
  const std::scoped_lock lock(state().mutex);
  if (blocks().erase(static_cast<const char*>(memory)) == 0) return hipErrorInvalidValue;
  std::free(memory);
  return hipSuccess;
}
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  const std::scoped_lock lock(state().mutex);
  const auto* const byte = static_cast<const char*>(address);
  const auto block = blocks().lower_bound(byte);
  if (block == blocks().end() || byte >= block->first + block->second.bytes) {
    return hipErrorInvalidValue;
  }
  attributes->type = hipMemoryTypeDevice;
  return answer(&attributes->device, block->second.gpu);
}
hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps*) { return create(pool); }
hipError_t hipMemPoolDestroy(hipMemPool_t pool) { return destroy(pool); }
hipError_t hipMallocFromPoolAsync(void** memory, std::size_t bytes, hipMemPool_t, hipStream_t) {
  return hipMalloc(memory, bytes);
}
hipError_t hipFreeAsync(void* memory, hipStream_t) { return hipFree(memory); }
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind,
                          hipStream_t) {
  hipPointerAttribute_t attributes{};
  const void* const on_gpu = kind == hipMemcpyHostToDevice ? to : from;
  if (bytes == 0) return hipSuccess;
  std::memcpy(to, from, bytes);
  return hipPointerGetAttributes(&attributes, on_gpu);
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned) { return create(stream); }
hipError_t hipStreamDestroy(hipStream_t stream) { return destroy(stream); }
hipError_t hipStreamSynchronize(hipStream_t) { return hipSuccess; }
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  const bool active = stream != nullptr && stream == state().capturing;
  return answer(status, active ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone);
}
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) { return create(event); }
hipError_t hipEventDestroy(hipEvent_t event) { return destroy(event); }
hipError_t hipEventRecord(hipEvent_t, hipStream_t) { return hipSuccess; }
hipError_t hipEventQuery(hipEvent_t) { return hipSuccess; }
hipError_t hipEventSynchronize(hipEvent_t) { return hipSuccess; }
hipError_t hipEventElapsedTime(float* time, hipEvent_t, hipEvent_t) { return answer(time, 1.0F); }
// NOLINTEND(readability-*)
