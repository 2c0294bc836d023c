#pragma once

#include <cstdint>

#include "common/support/attention.hpp"
#include "cuda/algorithm.hpp"

namespace hotplan::cuda::attention::varlen {

inline constexpr std::int64_t kWorkspaceBytes = 32 << 20;

extern const Algorithm kHopper;
extern const Algorithm kFlash;
extern const Algorithm kGeneral;

}  // namespace hotplan::cuda::attention::varlen
