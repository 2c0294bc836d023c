// Copies between global and shared memory that one thread starts, from compute capability 9.0 on.
#pragma once

#include "common/cuda/barrier.cuh"
#include "common/cuda/shared_memory.cuh"

namespace hotplan::cuda {

/// Both addresses and the size must be multiples of 16.
__device__ inline void load_bulk(void* to_shared, const void* from, int bytes, Barrier arrived) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(to_shared)),
      "l"(from), "r"(bytes), "r"(arrived.address())
      : "memory");
}

__device__ inline void store_bulk(void* to, const void* from_shared, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to),
               "r"(shared_address(from_shared)), "r"(bytes)
               : "memory");
}

/// Until this thread's stores have read their shared memory.
__device__ inline void wait_for_bulk_stores() {
  asm volatile("cp.async.bulk.commit_group;\ncp.async.bulk.wait_group.read 0;" ::: "memory");
}

/// Orders this thread's writes to shared memory before bulk copies that a barrier then allows.
__device__ inline void publish_to_bulk_copies() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

}  // namespace hotplan::cuda
