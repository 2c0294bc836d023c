#include "cuda/gemm/portable/kernel.cuh"

namespace hotplan::cuda::gemm::portable {

Kernels float8_kernels(const Shape& shape) { return kernels_of<Float8, Float8>(shape); }

}  // namespace hotplan::cuda::gemm::portable
