#pragma once

#include <hotplan/ops/gemm.h>

#include "common/support/types.hpp"

namespace hotplan::support {

inline constexpr sdk::Support kGemmWithoutActivation =
    sdk::Support(HOTPLAN_OP_GEMM)
        .operands(
            {HOTPLAN_GEMM_A, HOTPLAN_GEMM_B, HOTPLAN_GEMM_C, HOTPLAN_GEMM_BIAS, HOTPLAN_GEMM_OUT},
            kUpToF64)
        .option(HOTPLAN_GEMM_TF32)
        .scalars({HOTPLAN_GEMM_ALPHA, HOTPLAN_GEMM_BETA});

inline constexpr sdk::Support kGemm = kGemmWithoutActivation.option(
    HOTPLAN_GEMM_ACTIVATION, {HOTPLAN_ACTIVATION_RELU, HOTPLAN_ACTIVATION_GELU_TANH,
                              HOTPLAN_ACTIVATION_GELU, HOTPLAN_ACTIVATION_SILU});

}  // namespace hotplan::support
