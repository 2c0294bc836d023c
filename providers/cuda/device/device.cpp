#include "cuda/device/device.hpp"

#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <string>

#include "common/cuda/status.hpp"
#include "common/gpu/runtime_device.hpp"
#include "cuda/device/addressability.hpp"
#include "cuda/device/runtime.hpp"
#include "cuda/device/thread_binding.hpp"

namespace hotplan::cuda {
namespace {

using device_table::ThreadState;

std::string describe_model(int index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "reading the GPU's properties");
  return std::string(properties.name) + ", sm_" + std::to_string(properties.major) +
         std::to_string(properties.minor) + ", " + std::to_string(properties.multiProcessorCount) +
         " SMs";
}

struct Capture {
  unsigned long long id = 0;
  cudaGraph_t graph = nullptr;
};

Capture active_capture(cudaStream_t stream) {
  Capture capture;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamGetCaptureInfo(stream, &status, &capture.id, &capture.graph),
        "reading the stream's capture");
  if (status != cudaStreamCaptureStatusActive) {
    throw_status(cudaErrorStreamCaptureInvalidated, "reading the stream's capture");
  }
  return capture;
}

class Gpu final : public gpu::RuntimeDevice<Runtime> {
 public:
  Gpu(const Driver& driver, const ThreadBinding& binding, int index)
      : RuntimeDevice(index),
        driver_(driver),
        binding_(binding),
        model_(describe_model(index)),
        addressability_(driver, index) {}

  std::string model() const override { return model_; }

  ThreadState enter(const char* range) override {
    const ThreadState previous = binding_.bind();
    nvtxRangePushA(range != nullptr ? range : "hotplan");
    return previous;
  }
  void leave(ThreadState previous) noexcept override {
    nvtxRangePop();
    binding_.restore(previous);
  }

  bool reaches(const void* address) override { return addressability_.includes(address); }

  std::uint64_t capture_id(void* stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    driver_.check(driver_.stream_is_capturing(as_stream(stream), &status),
                  "asking whether the stream captures");
    if (status == CU_STREAM_CAPTURE_STATUS_NONE) return 0;
    return active_capture(as_stream(stream)).id + 1;  // CUDA does not rule out an id of 0.
  }

  std::uint64_t stream_identity(void* stream, bool capturing) override {
    // Asking for the id may invalidate the capture.
    if (capturing) return gpu::identity_by_handle(stream, cudaStreamPerThread);
    unsigned long long id = 0;
    driver_.check(driver_.stream_id(as_stream(stream), &id), "reading the stream's id");
    return id;
  }

  void retain_in_capture(void* stream, void (*on_release)(void*), void* object) override {
    cudaUserObject_t owner = nullptr;
    cudaGraph_t graph = nullptr;
    try {
      graph = active_capture(as_stream(stream)).graph;
      check(cudaUserObjectCreate(&owner, object, on_release, 1, cudaUserObjectNoDestructorSync),
            "creating a user object");
    } catch (...) {
      on_release(object);
      throw;
    }
    const cudaError_t status = cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove);
    if (status != cudaSuccess) {
      succeeded(cudaUserObjectRelease(owner, 1));
      throw_status(status, "tying an object to the captured graph");
    }
  }

  void record_event(void* event, void* stream) override {
    driver_.check(driver_.record_event(as_event(event), as_stream(stream)), "recording an event");
  }

 private:
  const Driver& driver_;
  ThreadBinding binding_;
  std::string model_;
  Addressability addressability_;
};

}  // namespace

std::unique_ptr<device_table::Device> open_gpu(const Driver& driver, int index) {
  const ThreadBinding binding(driver, index);
  const ThreadState previous = binding.bind();
  try {
    auto gpu = std::make_unique<Gpu>(driver, binding, index);
    binding.restore(previous);
    return gpu;
  } catch (...) {
    binding.restore(previous);
    throw;
  }
}

}  // namespace hotplan::cuda
