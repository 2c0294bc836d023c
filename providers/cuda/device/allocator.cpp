#include "cuda/device/allocator.hpp"

#include <algorithm>

#include "common/cuda/status.hpp"

namespace hotplan::cuda {

Allocator::Allocator(int device_index) {
  int has_pools = 0;
  check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device_index),
        "asking for memory pools");
  if (has_pools == 0) return;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device_index;
  if (!succeeded(cudaMemPoolCreate(&pool_, &properties))) pool_ = nullptr;
}

Allocator::~Allocator() {
  if (pool_ != nullptr) succeeded(cudaMemPoolDestroy(pool_));
}

void* Allocator::allocate(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* memory = nullptr;
  if (pool_ == nullptr) {
    check(cudaMalloc(&memory, bytes), "allocating device memory");
    return memory;
  }
  check(cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_.get()), "allocating device memory");
  // Makes the memory valid on every stream. This one never holds other work.
  if (const cudaError_t status = cudaStreamSynchronize(stream_.get()); status != cudaSuccess) {
    succeeded(cudaFreeAsync(memory, stream_.get()));
    throw_status(status, "allocating device memory");
  }
  return memory;
}

void Allocator::release(void* memory) {
  if (memory == nullptr) return;
  if (pool_ == nullptr) {
    check_unless_exiting(cudaFree(memory), "releasing device memory");
    return;
  }
  check_unless_exiting(cudaFreeAsync(memory, stream_.get()), "releasing device memory");
  // A pool hands its unused memory back to the system at a synchronization.
  check_unless_exiting(cudaStreamSynchronize(stream_.get()), "releasing device memory");
}

}  // namespace hotplan::cuda
