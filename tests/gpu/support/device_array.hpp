#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>
#include <hotplan/tensor.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/cuda/status.hpp"

namespace hotplan::gpu_support {

template <class Element>
inline constexpr DType kDType = dtype_of<Element>;
template <>
inline constexpr DType kDType<__half> = DType::f16;
template <>
inline constexpr DType kDType<__nv_bfloat16> = DType::bf16;

/// Memory on the current GPU. Reading and writing it synchronize the whole device.
template <class Element>
class DeviceArray {
 public:
  explicit DeviceArray(std::int64_t count) : count_(count) {
    void* memory = nullptr;
    cuda::check(cudaMalloc(&memory, bytes()), "cudaMalloc");
    memory_.reset(static_cast<Element*>(memory));
  }
  DeviceArray(std::int64_t count, float value) : DeviceArray(count) { fill(value); }

  Element* data() const { return memory_.get(); }
  std::int64_t size() const { return count_; }
  std::size_t bytes() const { return count_ * sizeof(Element); }
  /// Dense, from element `first` on.
  Tensor view(Extents sizes, std::int64_t first = 0) const {
    return {data() + first, kDType<Element>, sizes};
  }

  void fill(float value) {
    tile(std::vector<Element>(std::min<std::int64_t>(count_, 1 << 16), Element(value)));
  }
  /// Repeats the pattern, which must fit, to the end.
  void tile(std::span<const Element> pattern) {
    copy(data(), pattern.data(), std::ssize(pattern));
    for (std::int64_t done = std::ssize(pattern); done < count_; done *= 2) {
      copy(data() + done, data(), std::min(done, count_ - done));
    }
  }

  std::vector<float> read(std::int64_t first, std::int64_t count) const {
    std::vector<Element> values(count);
    copy(values.data(), data() + first, count);
    return {values.begin(), values.end()};
  }
  std::vector<float> read() const { return read(0, count_); }

 private:
  struct Free {
    void operator()(Element* memory) const { cuda::succeeded(cudaFree(memory)); }
  };

  // cudaMemcpy alone is not ordered with non-blocking streams, before or after.
  static void copy(Element* to, const Element* from, std::int64_t count) {
    cuda::check(cudaDeviceSynchronize(), "waiting for earlier work");
    cuda::check(cudaMemcpy(to, from, count * sizeof(Element), cudaMemcpyDefault), "cudaMemcpy");
    cuda::check(cudaDeviceSynchronize(), "waiting for the copy");
  }

  std::int64_t count_;
  std::unique_ptr<Element, Free> memory_;
};

}  // namespace hotplan::gpu_support
