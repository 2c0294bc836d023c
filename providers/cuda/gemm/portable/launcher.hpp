#pragma once

#include <array>

#include "cuda/gemm/arguments.hpp"
#include "cuda/gemm/portable/tiling.hpp"

namespace hotplan::cuda::gemm::portable {

struct Work;

struct Kernel {
  void (*function)(Work);
  int shared_bytes;
};

using Kernels = std::array<Kernel, kTileShapes.size()>;

/// Each is compiled in a file of its own.
Kernels f16_kernels(const Shape& shape);
Kernels bf16_kernels(const Shape& shape);
Kernels float8_kernels(const Shape& shape);

/// Serves the types and the layout of b that it was made for, at any size.
class Launcher {
 public:
  /// Loads the kernels of all tile shapes, so that no later size has to.
  Launcher(const Shape& example, int multiprocessors);

  void launch(const Arguments& args, Tiling tiling, void* workspace, void* stream) const;

 private:
  Kernels kernels_;
  int multiprocessors_;
  bool pdl_;
};

}  // namespace hotplan::cuda::gemm::portable
