// f8_e4m3 on its way from shared memory to the tensor cores.
#pragma once

#include <cstdint>

#include "common/cuda/float8.cuh"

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

}  // namespace hotplan::cuda::gemm
