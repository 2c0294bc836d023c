// Memory for a kernel's large arrays. A thread's stack may have 128 KiB, of which OpenBLAS's
// thread-local data takes 60.
#pragma once

#include <cstddef>

#include "common/thread_scratch.hpp"

namespace hotplan::cpu {

/// Uninitialized. A thread allocates one block, which all kernels then share.
class ThreadBuffer {
 public:
  template <class T, std::size_t Count = 1>
  T* as() const {
    static_assert(Count * sizeof(T) <= sizeof(Block));
    return reinterpret_cast<T*>(block_->bytes);
  }

 private:
  struct Block {
    alignas(64) std::byte bytes[104 << 10];
  };

  ThreadScratch<Block> block_;
};

}  // namespace hotplan::cpu
