#include "cuda/gemm/portable/kernel.cuh"

namespace hotplan::cuda::gemm::portable {

Kernels bf16_kernels(const Shape& shape) { return kernels_beside<__nv_bfloat16>(shape); }

}  // namespace hotplan::cuda::gemm::portable
