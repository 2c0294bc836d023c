#include "cuda/gemm/hopper/kernel.cuh"

namespace hotplan::cuda::gemm::hopper {

Kernels f16_kernels(const Shape& shape) { return kernels_beside<__half>(shape); }

}  // namespace hotplan::cuda::gemm::hopper
