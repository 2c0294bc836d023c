#pragma once

#include "common/support/contract.hpp"
#include "cpu/algorithm.hpp"

namespace hotplan::cpu::contract {

extern const Algorithm kCblas;
extern const Algorithm kDirect;
extern const Algorithm kGeneral;

}  // namespace hotplan::cpu::contract
