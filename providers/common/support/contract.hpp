#pragma once

#include <hotplan/ops/contract.h>

#include "common/support/types.hpp"

namespace hotplan::support {

inline constexpr sdk::Support kContract =
    sdk::Support(HOTPLAN_OP_CONTRACT)
        .operands(
            {HOTPLAN_CONTRACT_A, HOTPLAN_CONTRACT_B, HOTPLAN_CONTRACT_C, HOTPLAN_CONTRACT_OUT},
            kUpToF64)
        .numbers(
            {HOTPLAN_CONTRACT_A_INDICES, HOTPLAN_CONTRACT_B_INDICES, HOTPLAN_CONTRACT_OUT_INDICES})
        .option(HOTPLAN_CONTRACT_TF32)
        .scalars({HOTPLAN_CONTRACT_ALPHA, HOTPLAN_CONTRACT_BETA});

}  // namespace hotplan::support
