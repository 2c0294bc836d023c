#pragma once

#include "common/support/attention.hpp"
#include "cuda/algorithm.hpp"

namespace hotplan::cuda::attention {

extern const Algorithm kDecode;
extern const Algorithm kHopper;
extern const Algorithm kFlash;
extern const Algorithm kGeneral;

}  // namespace hotplan::cuda::attention
