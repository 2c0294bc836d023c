// f8_e4m3, by its bits. Apart from numeric.cuh, since few kernels need its header.
#pragma once

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

namespace hotplan::cuda {

__device__ inline float widen_float8(std::uint8_t bits) {
  return __half2float(__half(__nv_cvt_fp8_to_halfraw(bits, __NV_E4M3)));
}

/// Two in the low half of `bits` become two f16.
__device__ inline std::uint32_t float8_pair_to_f16(std::uint32_t bits) {
#if __CUDA_ARCH__ >= 890
  std::uint32_t pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(static_cast<std::uint16_t>(bits)));
  return pair;
#else
  // In an f16's fields the number is 2^8 too small. Only a NaN carries into the exponent's top bit.
  const std::uint32_t spread = __byte_perm(bits, 0, 0x1404);
  const std::uint32_t magnitudes = spread >> 1U & 0x3f803f80U;
  const std::uint32_t small =
      (spread & 0x80008000U) | magnitudes | (magnitudes + 0x00800080U & 0x40004000U);
  std::uint32_t pair;
  asm("mul.f16x2 %0, %1, %2;" : "=r"(pair) : "r"(small), "r"(0x5c005c00U));
  return pair;
#endif
}

/// Rounds to nearest, and saturates at 448.
__device__ inline std::uint8_t round_to_float8(double value) {
  return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
}

}  // namespace hotplan::cuda
