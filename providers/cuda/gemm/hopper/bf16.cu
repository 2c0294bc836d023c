#include "cuda/gemm/hopper/kernel.cuh"

namespace hotplan::cuda::gemm::hopper {

Kernels bf16_kernels(const Shape& shape) { return kernels_beside<__nv_bfloat16>(shape); }

}  // namespace hotplan::cuda::gemm::hopper
