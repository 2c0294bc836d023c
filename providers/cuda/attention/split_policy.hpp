// Whether a plan for many queries holds workspace. One that does costs each launch an event, so a
// dense problem gets it only if it may split its keys.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/attention/passes.hpp"

namespace hotplan::cuda::attention {

/// `splits(args, workspace_bytes)` says whether the kernel would split the keys.
template <class Splits>
std::int64_t workspace_for(const sdk::Problem& problem, const Splits& splits) {
  const std::int64_t allowance = workspace_allowance(problem);
  Arguments args = read_shape(problem);
  if (args.ragged() || splits(args, allowance)) return allowance;
  // The problem may be a bucket, which stands for smaller ones too.
  args.queries = std::max(args.queries / 2, std::min(args.queries, kMostDecodeQueries + 1));
  args.batch = (args.batch + 1) / 2;
  return splits(args, allowance) ? allowance : 0;
}

/// A plan without workspace leaves a problem that would split to a plan of its own.
template <class Splits>
bool has_workspace_for(const Passes& passes, const sdk::Problem& problem, const Splits& splits) {
  return passes.workspace_bytes() != 0 ||
         !splits(read_shape(problem), workspace_allowance(problem));
}

}  // namespace hotplan::cuda::attention
