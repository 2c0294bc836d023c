// A small GEMM that is made of the Hopper building blocks alone.
#pragma once

#include <cuda_bf16.h>

namespace hotplan::gpu_support {

/// out [m, n] = a [m, k] @ b [n, k]^T. All are dense, and k is a multiple of 8.
struct Sm90Gemm {
  __nv_bfloat16* a;
  __nv_bfloat16* b;
  float* out;
  int m, n, k;
};

void launch(const Sm90Gemm& gemm, int clusters, void* stream);

}  // namespace hotplan::gpu_support
