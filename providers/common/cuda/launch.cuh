// Launching and loading kernels.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

#include "common/cuda/status.hpp"
#include "common/cuda/stream.hpp"

namespace hotplan::cuda {

inline constexpr std::int64_t kMaxGridX = 0x7fffffff;
inline constexpr std::int64_t kMaxGridY = 0xffff;

__host__ __device__ constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// As many of these blocks as a grid can hold. The kernel strides over the rest.
inline dim3 capped_grid(std::int64_t x, std::int64_t y = 1) {
  return {static_cast<unsigned>(std::min(x, kMaxGridX)),
          static_cast<unsigned>(std::min(y, kMaxGridY))};
}

/// Unlike the chevron syntax, this reports the status of this very launch.
template <class Arguments>
void launch_kernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void* stream,
                   Arguments arguments) {
  void* pointers[] = {&arguments};
  check(cudaLaunchKernel(kernel, grid, block, pointers, 0, as_stream(stream)),
        "launching a kernel");
}

/// CUDA loads a kernel at its first use, and asking about it counts as one.
template <class Arguments>
void load_kernel(void (*kernel)(Arguments)) {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
}

}  // namespace hotplan::cuda
