// Vendor libraries load a kernel when they first launch it, also into a capture that is then thrown
// away. That loads kernels without running them.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <exception>

#include "common/cuda/status.hpp"
#include "common/cuda/stream.hpp"

namespace hotplan::cuda {

class ThrowawayCapture {
 public:
  ThrowawayCapture() {
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "beginning a capture");
  }
  ThrowawayCapture(const ThrowawayCapture&) = delete;
  ThrowawayCapture& operator=(const ThrowawayCapture&) = delete;
  ~ThrowawayCapture() {
    if (memory_ != nullptr) succeeded(cudaFreeAsync(memory_, stream()));
    cudaGraph_t graph = nullptr;
    if (succeeded(cudaStreamEndCapture(stream(), &graph))) succeeded(cudaGraphDestroy(graph));
  }

  cudaStream_t stream() const { return stream_.get(); }

  /// Addresses that pass the driver's checks. Memory would back them only if the graph ran.
  std::byte* reserve(std::size_t bytes) {
    check(cudaMallocAsync(&memory_, bytes, stream()), "reserving addresses");
    return static_cast<std::byte*>(memory_);
  }

 private:
  PrivateStream stream_;
  void* memory_ = nullptr;
};

/// Calls `enqueue(stream, memory)` with a stream that never runs, and `bytes` of addresses.
template <class Enqueue>
void rehearse(std::size_t bytes, const Enqueue& enqueue) {
  try {
    ThrowawayCapture capture;
    enqueue(capture.stream(), capture.reserve(bytes));
  } catch (const std::exception&) {
    // The operands are not real, so this says nothing against the plan. Its first launch will load
    // the kernels, and report what is really wrong.
    forget_last_error();
  }
}

}  // namespace hotplan::cuda
