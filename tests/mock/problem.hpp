#pragma once

#include <hotplan/provider.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hotplan::mock {

/// A copy of a problem that crossed the ABI, of any op.
struct Problem {
  explicit Problem(const hotplan_problem& raw);

  std::int32_t op;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> options;
  std::vector<hotplan_layout> operands;
  std::uint64_t workspace_limit;
};

/// Why a plan for `planned` with this reach must not even be asked about `actual`; empty if it may.
std::string out_of_reach(const Problem& planned, const Problem& actual, std::int32_t reach);

}  // namespace hotplan::mock
