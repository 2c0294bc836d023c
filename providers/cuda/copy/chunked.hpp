#pragma once

#include "common/copy_indices.hpp"

namespace hotplan::cuda::copy {

/// Hopper's kernel for 2-byte words that cannot be moved in pairs.
class ChunkedKernel {
 public:
  /// Loads the kernel.
  explicit ChunkedKernel(int multiprocessors);

  /// Both tensors must start at a multiple of 16 bytes. False if the tiled kernel suits better.
  bool launch(const void* x, void* out, const copying::Indices& indices, void* stream) const;

 private:
  int multiprocessors_;
  bool pdl_;
};

}  // namespace hotplan::cuda::copy
