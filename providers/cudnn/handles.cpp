#include "cudnn/handles.hpp"

#include <map>
#include <new>
#include <stdexcept>
#include <string>

namespace hotplan::cudnn {
namespace {

[[noreturn]] void throw_status(cudnnStatus_t status, const char* action) {
  if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    throw std::bad_alloc();
  }
  throw std::runtime_error(std::string(action) + ": " + cudnnGetErrorString(status));
}

}  // namespace

HandlePool& HandlePool::of(ContextId context) {
  struct Pools {
    std::mutex mutex;
    std::map<ContextId, HandlePool> by_context;
  };
  static auto* const pools = new Pools;
  const std::scoped_lock lock(pools->mutex);
  return pools->by_context[context];
}

cudnnHandle_t HandlePool::take() {
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      cudnnHandle_t handle = idle_.back();
      idle_.pop_back();
      return handle;
    }
    idle_.reserve(++made_);  // So that giving it back cannot fail.
  }
  cudnnHandle_t handle = nullptr;
  const cudnnStatus_t status = cudnnCreate(&handle);
  if (status != CUDNN_STATUS_SUCCESS) throw_status(status, "creating a cuDNN handle");
  return handle;
}

void HandlePool::give_back(cudnnHandle_t handle) noexcept {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(handle);
}

void HandlePool::keep_a_spare() {
  if (const std::scoped_lock lock(mutex_); made_ > 1) return;
  give_back(take());
}

HandlePool::Lease::Lease(HandlePool& pool, void* stream) : pool_(pool), handle_(pool.take()) {
  const cudnnStatus_t status = cudnnSetStream(handle_, static_cast<cudaStream_t>(stream));
  if (status == CUDNN_STATUS_SUCCESS) return;
  pool.give_back(handle_);
  throw_status(status, "setting cuDNN's stream");
}

HandlePool::Lease::~Lease() { pool_.give_back(handle_); }

}  // namespace hotplan::cudnn
