// A copy's dimensions, folded.
#pragma once

#include <hotplan/ops/copy.h>
#include <hotplan/sdk/problem.hpp>

#include "common/indices.hpp"

namespace hotplan::copying {

inline constexpr int kX = HOTPLAN_COPY_X;
inline constexpr int kOut = HOTPLAN_COPY_OUT;

using Indices = indices::List<2, HOTPLAN_MAX_RANK>;
using Index = Indices::Item;

/// In out's order, and at least one.
inline Indices fold(const sdk::Problem& problem) {
  const hotplan_layout& x = problem.operand(kX);
  const hotplan_layout& out = problem.operand(kOut);
  Indices list;
  for (int dim = out.rank - 1; dim >= 0; --dim) {
    if (out.sizes[dim] > 1) list.push_back({out.sizes[dim], {x.strides[dim], out.strides[dim]}});
  }
  if (list.empty()) list.push_back({1, {1, 1}});
  list.sort_like(kOut);
  list.fold();
  return list;
}

}  // namespace hotplan::copying
