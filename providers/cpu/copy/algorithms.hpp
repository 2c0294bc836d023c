#pragma once

#include "common/support/copy.hpp"
#include "cpu/algorithm.hpp"

namespace hotplan::cpu::copy {

extern const Algorithm kGeneral;

}  // namespace hotplan::cpu::copy
