#pragma once

#include <hotplan/ops/batch_norm.h>

#include "common/support/types.hpp"

namespace hotplan::support {

inline constexpr sdk::Support kBatchNorm =
    sdk::Support(HOTPLAN_OP_BATCH_NORM)
        .operands(
            {HOTPLAN_BATCH_NORM_X, HOTPLAN_BATCH_NORM_RUNNING_MEAN, HOTPLAN_BATCH_NORM_RUNNING_VAR,
             HOTPLAN_BATCH_NORM_WEIGHT, HOTPLAN_BATCH_NORM_BIAS, HOTPLAN_BATCH_NORM_OUT},
            kUpToF32)
        .option(HOTPLAN_BATCH_NORM_TRAINING)
        .scalars({HOTPLAN_BATCH_NORM_EPSILON, HOTPLAN_BATCH_NORM_MOMENTUM});

}  // namespace hotplan::support
