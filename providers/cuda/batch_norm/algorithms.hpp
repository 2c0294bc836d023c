#pragma once

#include "common/support/batch_norm.hpp"
#include "cuda/algorithm.hpp"

namespace hotplan::cuda::batch_norm {

extern const Algorithm kSplit;
extern const Algorithm kGeneral;

}  // namespace hotplan::cuda::batch_norm
