#include "cuda/gemm/portable/kernel.cuh"

namespace hotplan::cuda::gemm::portable {

Kernels f16_kernels(const Shape& shape) { return kernels_beside<__half>(shape); }

}  // namespace hotplan::cuda::gemm::portable
