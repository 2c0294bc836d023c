#pragma once

#include "common/support/norm.hpp"
#include "cuda/algorithm.hpp"

namespace hotplan::cuda::norm {

extern const Algorithm kLayerNorm;
extern const Algorithm kRmsNorm;

}  // namespace hotplan::cuda::norm
