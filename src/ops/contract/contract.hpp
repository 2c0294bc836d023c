#pragma once

#include <hotplan/ops/contract.h>

#include "core/lowering.hpp"
#include "core/op.hpp"
#include "ops/products.hpp"

namespace hotplan::impl {

inline constexpr ProductSlots kContractSlots{HOTPLAN_CONTRACT_A, HOTPLAN_CONTRACT_B,
                                             HOTPLAN_CONTRACT_C, HOTPLAN_CONTRACT_OUT,
                                             HOTPLAN_CONTRACT_BETA};

const Reference& contract_reference();
const Lowerings& contract_lowerings();
std::vector<std::string> contract_cases();

}  // namespace hotplan::impl
