// f8_e4m3, by its bits. Apart from numeric.cuh, since few kernels need its header.
#pragma once

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace hotplan::cuda {

__device__ inline float widen_float8(std::uint8_t bits) {
  return __half2float(__half(__nv_cvt_fp8_to_halfraw(bits, __NV_E4M3)));
}

/// To two f16 or bf16, which loses nothing.
template <class Element>
__device__ std::uint32_t widen_float8_pair(std::uint16_t pair) {
  constexpr bool kHalf = std::is_same_v<Element, __half>;
  std::uint32_t wide;
#if __CUDA_ARCH__ >= 890
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(wide) : "h"(pair));
  if constexpr (kHalf) return wide;
  __half2 halves;
  memcpy(static_cast<void*>(&halves), &wide, sizeof wide);
  return __byte_perm(__float_as_uint(__low2float(halves)), __float_as_uint(__high2float(halves)),
                     0x7632);
#else
  // The bits move to the low end of the wider exponent, and a product corrects its bias.
  const std::uint32_t bytes = __byte_perm(pair, 0, 0x1404);
  const std::uint32_t magnitudes = bytes & 0x7f007f00U;
  const std::uint32_t nans = (magnitudes + 0x01000100U) & 0x80008000U;
  wide = (bytes & 0x80008000U) |
         (kHalf ? (magnitudes | nans) >> 1U : magnitudes >> 4U | (nans >> 4U) * 15);
  if constexpr (kHalf) {
    asm("mul.f16x2 %0, %0, %1;" : "+r"(wide) : "r"(0x5c005c00U));
  } else {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(wide) : "r"(0x7b807b80U), "r"(0x80008000U));
  }
  return wide;
#endif
}

template <class Element>
__device__ uint2 widen_float8_quad(std::uint32_t quad) {
  // A shift would take an instruction, and this takes none.
  std::uint16_t low;
  std::uint16_t high;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(quad));
  return {widen_float8_pair<Element>(low), widen_float8_pair<Element>(high)};
}

/// Rounds to nearest, and saturates at 448.
__device__ inline std::uint8_t round_to_float8(double value) {
  return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
}

}  // namespace hotplan::cuda
