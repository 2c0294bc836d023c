#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <future>

#include "common/cuda/status.hpp"

namespace hotplan::gpu_support {

/// Holds a stream back until open(). It gives way after a while, so that a call which waits for
/// the stream is found out instead of hanging.
class StreamGate {
 public:
  explicit StreamGate(cudaStream_t stream) : stream_(stream) {
    cuda::check(cudaLaunchHostFunc(stream, hold, this), "cudaLaunchHostFunc");
  }
  StreamGate(const StreamGate&) = delete;
  StreamGate& operator=(const StreamGate&) = delete;
  ~StreamGate() {
    if (!opened_) signal_.set_value();
    cuda::succeeded(cudaStreamSynchronize(stream_));
  }

  /// Waits for the stream. Returns whether the gate held until now.
  bool open() {
    opened_ = true;
    signal_.set_value();
    cuda::check(cudaStreamSynchronize(stream_), "running the held work");
    return held_.get_future().get();
  }

 private:
  static constexpr std::chrono::seconds kPatience{5};

  static void hold(void* self) {
    auto& gate = *static_cast<StreamGate*>(self);
    gate.held_.set_value(gate.signalled_.wait_for(kPatience) == std::future_status::ready);
  }

  cudaStream_t stream_;
  std::promise<void> signal_;
  std::future<void> signalled_ = signal_.get_future();
  std::promise<bool> held_;
  bool opened_ = false;
};

}  // namespace hotplan::gpu_support
