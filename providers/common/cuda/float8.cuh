// f8_e4m3, by its bits. Apart from numeric.cuh, since few kernels need its header.
#pragma once

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

namespace hotplan::cuda {

__device__ inline float widen_float8(std::uint8_t bits) {
  return __half2float(__half(__nv_cvt_fp8_to_halfraw(bits, __NV_E4M3)));
}

/// The four in `bits` become two pairs of f16.
__device__ inline uint2 float8_to_f16(std::uint32_t bits) {
  uint2 pairs;
#if __CUDA_ARCH__ >= 890
  asm("{\n.reg .b16 low, high;\nmov.b32 {low, high}, %2;\n"
      "cvt.rn.f16x2.e4m3x2 %0, low;\ncvt.rn.f16x2.e4m3x2 %1, high;\n}"
      : "=r"(pairs.x), "=r"(pairs.y)
      : "r"(bits));
#else
  // In an f16's fields a number is 2^8 too small. Only a NaN carries into the exponent's top bit.
  const auto widen_pair = [](std::uint32_t& pair, std::uint32_t spread) {
    const std::uint32_t magnitudes = spread >> 1U & 0x3f803f80U;
    const std::uint32_t small =
        (spread & 0x80008000U) | magnitudes | (magnitudes + 0x00800080U & 0x40004000U);
    asm("mul.f16x2 %0, %1, %2;" : "=r"(pair) : "r"(small), "r"(0x5c005c00U));
  };
  widen_pair(pairs.x, __byte_perm(bits, 0, 0x1404));
  widen_pair(pairs.y, __byte_perm(bits, 0, 0x3424));
#endif
  return pairs;
}

/// Rounds to nearest, and saturates at 448.
__device__ inline std::uint8_t round_to_float8(double value) {
  return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
}

}  // namespace hotplan::cuda
