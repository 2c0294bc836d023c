// Widens f8_e4m3 on its way from shared memory to the tensor cores, which loses nothing.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace hotplan::cuda::gemm {

/// Stands for f8_e4m3 among a kernel's template arguments.
struct Float8 {
  std::uint8_t bits;
};

__device__ inline std::uint16_t load_shared_pair(std::uint32_t from) {
  std::uint16_t pair;
  asm volatile("ld.shared.u16 %0, [%1];" : "=h"(pair) : "r"(from) : "memory");
  return pair;
}

template <class Element>
__device__ std::uint32_t widen_pair(std::uint16_t pair) {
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

}  // namespace hotplan::cuda::gemm
