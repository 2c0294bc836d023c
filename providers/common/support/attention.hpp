#pragma once

#include <hotplan/ops/attention.h>

#include "common/support/types.hpp"

namespace hotplan::support {

inline constexpr sdk::Support kAttention =
    sdk::Support(HOTPLAN_OP_ATTENTION)
        .operands(
            {HOTPLAN_ATTENTION_Q, HOTPLAN_ATTENTION_K, HOTPLAN_ATTENTION_V, HOTPLAN_ATTENTION_OUT},
            kUpToF32)
        .operands({HOTPLAN_ATTENTION_MASK},
                  {HOTPLAN_DTYPE_BOOL, HOTPLAN_DTYPE_F16, HOTPLAN_DTYPE_BF16, HOTPLAN_DTYPE_F32})
        .operands({HOTPLAN_ATTENTION_KV_LENGTHS}, {HOTPLAN_DTYPE_I32})
        .option(HOTPLAN_ATTENTION_CAUSAL, {HOTPLAN_CAUSAL_TOP_LEFT, HOTPLAN_CAUSAL_BOTTOM_RIGHT})
        .numbers({HOTPLAN_ATTENTION_WINDOW})
        .option(HOTPLAN_ATTENTION_TF32)
        .scalars({HOTPLAN_ATTENTION_SCALE});

}  // namespace hotplan::support
