#pragma once

#include "common/support/gemm.hpp"
#include "cuda/algorithm.hpp"

namespace hotplan::cuda::gemm {

/// These take any gemm. They are offered only where cuBLASLt takes none.
extern const Algorithm kDirect32x32;
extern const Algorithm kDirect256x32;
extern const Algorithm kDirect256x96;
extern const Algorithm kDirect128x64;
extern const Algorithm kDirect128x96;
extern const Algorithm kDots;

extern const Algorithm kGeneral;

}  // namespace hotplan::cuda::gemm
