#include "cuda/gemm/hopper/kernel.cuh"

namespace hotplan::cuda::gemm::hopper {

Kernels float8_kernels() { return kernels_of<Float8, Float8, Major::k>(); }

}  // namespace hotplan::cuda::gemm::hopper
