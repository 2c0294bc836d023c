#pragma once

#include "common/support/copy.hpp"
#include "cuda/algorithm.hpp"

namespace hotplan::cuda::copy {

extern const Algorithm kTiled;
extern const Algorithm kGeneral;

}  // namespace hotplan::cuda::copy
