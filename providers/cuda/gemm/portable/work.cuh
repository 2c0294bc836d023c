// What a portable kernel is given.
#pragma once

#include "cuda/gemm/epilogue.cuh"
#include "cuda/gemm/portable/operand.cuh"

namespace hotplan::cuda::gemm::portable {

struct Work {
  /// With split-K, where a block leaves its sums: laid out as they are staged.
  __device__ char* partial_sums(int tile, int split) const {
    return workspace + (tile * splits + split) * shape.rows * staged_pitch(shape.columns);
  }

  Matrix a, b;
  Epilogue epilogue;
  TileOrder order;
  TileShape shape;
  int length, splits;
  char* workspace;
};

}  // namespace hotplan::cuda::gemm::portable
