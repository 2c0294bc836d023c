#pragma once

#include <hotplan/ops/grouped_gemm.h>

#include <string>
#include <vector>

#include "ops/gemm/rules.hpp"

namespace hotplan::impl::gemm {

inline constexpr int kStarts = HOTPLAN_GROUPED_STARTS;
inline constexpr int kRows = HOTPLAN_GROUPED_ROWS;
inline constexpr int kGroups = HOTPLAN_GROUPED_GROUPS;

const Reference& grouped_reference();
std::vector<std::string> grouped_cases();

}  // namespace hotplan::impl::gemm
