#pragma once

#include <cuda_runtime_api.h>

#include "common/cuda/status.hpp"

namespace hotplan::cuda {

inline cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }

/// A stream that never waits for another, not even for the default one.
class PrivateStream {
 public:
  PrivateStream() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
  }
  PrivateStream(const PrivateStream&) = delete;
  PrivateStream& operator=(const PrivateStream&) = delete;
  ~PrivateStream() { succeeded(cudaStreamDestroy(stream_)); }

  cudaStream_t get() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace hotplan::cuda
