#pragma once

#include "common/support/norm.hpp"
#include "cpu/algorithm.hpp"

namespace hotplan::cpu::norm {

extern const Algorithm kLayer;
extern const Algorithm kRms;

}  // namespace hotplan::cpu::norm
