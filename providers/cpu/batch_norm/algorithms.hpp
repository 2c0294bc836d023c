#pragma once

#include "common/support/batch_norm.hpp"
#include "cpu/algorithm.hpp"

namespace hotplan::cpu::batch_norm {

extern const Algorithm kGeneral;

}  // namespace hotplan::cpu::batch_norm
