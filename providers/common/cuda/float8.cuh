// f8_e4m3, by its bits. Apart from numeric.cuh, since few kernels need its header.
#pragma once

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

namespace hotplan::cuda {

__device__ inline float widen_float8(std::uint8_t bits) {
  return __half2float(__half(__nv_cvt_fp8_to_halfraw(bits, __NV_E4M3)));
}

/// Rounds to nearest, and saturates at 448.
__device__ inline std::uint8_t round_to_float8(double value) {
  return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
}

}  // namespace hotplan::cuda
