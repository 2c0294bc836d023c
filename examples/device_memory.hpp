// Floats on the host or, if the examples are built with CUDA, on a GPU.
#pragma once

#ifdef EXAMPLES_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

class DeviceMemory {
 public:
#ifdef EXAMPLES_WITH_CUDA
  static constexpr const char* kDevice = "auto";
#else
  static constexpr const char* kDevice = "cpu";
#endif

  DeviceMemory([[maybe_unused]] bool on_gpu, std::int64_t count, float value) : count_(count) {
    const auto host = std::make_shared<std::vector<float>>(count, value);
    memory_ = {host, host->data()};
#ifdef EXAMPLES_WITH_CUDA
    if (!on_gpu || count == 0) return;
    on_gpu_ = true;
    void* memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(float)));
    memory_.reset(static_cast<float*>(memory), cudaFree);
    check(cudaMemcpy(memory, host->data(), count * sizeof(float), cudaMemcpyHostToDevice));
#endif
  }

  float* data() const { return memory_.get(); }

  /// Waits for the work on the default stream.
  float last() const {
#ifdef EXAMPLES_WITH_CUDA
    if (on_gpu_) {
      float value = 0;
      check(cudaMemcpy(&value, data() + count_ - 1, sizeof value, cudaMemcpyDeviceToHost));
      return value;
    }
#endif
    return data()[count_ - 1];
  }

 private:
#ifdef EXAMPLES_WITH_CUDA
  static void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
  }

  bool on_gpu_ = false;
#endif
  std::shared_ptr<float> memory_;
  std::int64_t count_;
};
