// Copies of whole boxes between a tensor and shared memory, which one thread starts. What lies
// outside the tensor is read as zeros, and is not written.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "common/cuda/bulk_copy.cuh"

namespace hotplan::cuda::attention::hopper {

/// Where a box begins, in the order of a tensor map's dimensions.
struct Corner {
  int column;
  int head;
  int position;
  int batch;
};

__device__ inline void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

__device__ inline void load_box(std::uint32_t to, const CUtensorMap& map, Corner at,
                                Barrier arrived) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
      "l"(&map), "r"(at.column), "r"(at.head), "r"(at.position), "r"(at.batch),
      "r"(arrived.address())
      : "memory");
}

__device__ inline void store_box(std::uint32_t from, const CUtensorMap& map, Corner at) {
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%1, {%2, %3, %4, %5}], [%0];" ::"r"(
          from),
      "l"(&map), "r"(at.column), "r"(at.head), "r"(at.position), "r"(at.batch)
      : "memory");
}

}  // namespace hotplan::cuda::attention::hopper
