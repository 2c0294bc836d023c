#pragma once

namespace hotplan::cuda {

/// What the launch asked for, aligned to 16 bytes.
template <class T>
__device__ T* dynamic_shared_memory() {
  extern __shared__ uint4 memory[];
  return reinterpret_cast<T*>(memory);
}

}  // namespace hotplan::cuda
