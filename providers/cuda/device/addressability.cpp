#include "cuda/device/addressability.hpp"

#include <cuda_runtime_api.h>

#include <optional>

#include "common/cuda/status.hpp"

namespace hotplan::cuda {
namespace {

/// The GPU whose own memory holds the address. Managed memory is no GPU's own.
std::optional<int> owner(const Driver& driver, const void* address) noexcept {
  unsigned memory_type = 0;
  unsigned managed = 0;
  int device_index = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, attributes.size()> values{&memory_type, &managed, &device_index};
  const CUresult status = driver.pointer_attributes(
      attributes.size(), attributes.data(), values.data(), reinterpret_cast<CUdeviceptr>(address));
  if (status != CUDA_SUCCESS || memory_type != CU_MEMORYTYPE_DEVICE || managed != 0) return {};
  return device_index;
}

}  // namespace

bool is_device_memory(const Driver& driver, const void* address) noexcept {
  return owner(driver, address).has_value();
}

Addressability::Addressability(const Driver& driver, int device_index)
    : driver_(&driver), device_index_(device_index) {
  int count = 0;
  check(cudaGetDeviceCount(&count), "counting GPUs");
  only_gpu_ = count == 1;
  int shares = 0;
  check(cudaDeviceGetAttribute(&shares, cudaDevAttrPageableMemoryAccessUsesHostPageTables,
                               device_index),
        "asking about host memory");
  shares_page_tables_ = shares != 0;
}

bool Addressability::query(const void* address) {
  if (owner(*driver_, address) == device_index_) {
    if (only_gpu_) slot(address).store(address, std::memory_order_relaxed);
    return true;
  }
  cudaPointerAttributes attributes{};
  const cudaError_t status = cudaPointerGetAttributes(&attributes, address);
  if (status == cudaErrorInvalidValue) {
    forget_last_error();
    return false;
  }
  check(status, "asking about a pointer");
  // Plain host memory counts only on a coherent machine, such as Grace Hopper. Where the kernel
  // would migrate it page by page, passing it is nearly always a mistake.
  if (attributes.type == cudaMemoryTypeUnregistered) return shares_page_tables_;
  // Managed memory, mapped host memory, or a peer's memory with access enabled.
  return attributes.type == cudaMemoryTypeManaged || attributes.devicePointer == address;
}

}  // namespace hotplan::cuda
