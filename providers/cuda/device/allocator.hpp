#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "common/cuda/stream.hpp"

namespace hotplan::cuda {

/// Device memory from a private pool, because cudaFree waits for every stream of the device. Only
/// a GPU without pools falls back on it.
class Allocator {
 public:
  explicit Allocator(int device_index);
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  void* allocate(std::size_t bytes);
  /// No work in flight may use the memory.
  void release(void* memory);

 private:
  PrivateStream stream_;
  cudaMemPool_t pool_ = nullptr;
};

}  // namespace hotplan::cuda
