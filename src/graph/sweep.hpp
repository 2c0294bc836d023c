// The problems that each op of a graph has over the ranges of its sizes.
#pragma once

#include <vector>

#include "graph/placement.hpp"
#include "planner/bucket_list.hpp"
#include "planner/determinism.hpp"

namespace hotplan::impl {

/// One list for each op; empty for an op that repeats an earlier one. Throws if an op is not valid
/// at some sizes. `budget` is for each op.
std::vector<BucketList> list_buckets(const GraphData& graph, const VirtualLayout& layout,
                                     const detail::PackedCallOptions& options, std::size_t budget,
                                     Determinism determinism);

}  // namespace hotplan::impl
