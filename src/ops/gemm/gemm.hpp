#pragma once

#include <hotplan/ops/gemm.h>

#include "core/op.hpp"
#include "ops/products.hpp"

namespace hotplan::impl {

inline constexpr ProductSlots kGemmSlots{
    HOTPLAN_GEMM_A,    HOTPLAN_GEMM_B,
    HOTPLAN_GEMM_C,    HOTPLAN_GEMM_OUT,
    HOTPLAN_GEMM_BETA, HOTPLAN_SLOT(HOTPLAN_GEMM_A_SCALE) | HOTPLAN_SLOT(HOTPLAN_GEMM_B_SCALE)};

const Lowerings& gemm_lowerings();
const Reference& gemm_reference();
std::vector<std::string> gemm_cases();

}  // namespace hotplan::impl
