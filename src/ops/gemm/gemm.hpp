#pragma once

#include "core/op.hpp"

namespace hotplan::impl {

const Op& gemm_op();
const Reference& gemm_reference();
std::vector<std::string> gemm_cases();

}  // namespace hotplan::impl
