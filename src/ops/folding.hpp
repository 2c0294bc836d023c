// Merging neighbouring dimensions whose strides make them one.
#pragma once

#include <algorithm>
#include <span>

#include "core/problem.hpp"

namespace hotplan::impl {

/// Whether stepping through `outer` and then `inner` is one even walk.
inline bool walks_evenly(const Layout& layout, int outer, int inner) {
  return layout.sizes[outer] == 1 || layout.sizes[inner] == 1 ||
         layout.strides[outer] == layout.strides[inner] * layout.sizes[inner];
}

/// Merges dimension `outer` into the next one in these operands, if all of them allow it. That
/// leaves `outer` with size 1.
inline bool try_merge(Problem& problem, int outer, std::span<const int> slots) {
  const int inner = outer + 1;
  const auto allows = [&](int slot) {
    return !problem.has(slot) || walks_evenly(problem.operands[slot], outer, inner);
  };
  if (!std::ranges::all_of(slots, allows)) return false;
  for (const int slot : slots) {
    if (!problem.has(slot)) continue;
    Layout& layout = problem.operands[slot];
    if (layout.sizes[inner] == 1) layout.strides[inner] = layout.strides[outer];
    layout.sizes[inner] *= layout.sizes[outer];
    layout.sizes[outer] = 1;
    layout.strides[outer] = 0;
  }
  return true;
}

/// From these operands, and one from the count of sizes. The caller renumbers the sizes.
inline void remove_dimension(Problem& problem, int removed, std::span<const int> slots) {
  for (const int slot : slots) {
    if (!problem.has(slot)) continue;
    Layout& layout = problem.operands[slot];
    --layout.rank;
    for (int dim = removed; dim < layout.rank; ++dim) {
      layout.sizes[dim] = layout.sizes[dim + 1];
      layout.strides[dim] = layout.strides[dim + 1];
    }
  }
  --problem.size_count;
}

/// Folds the dimensions from `first_dim` on, whose sizes are the problem's last, from `first_size`
/// on. The last of `slots` is an operand that the problem has.
inline void fold_dimensions(Problem& problem, int first_dim, int first_size,
                            std::span<const int> slots) {
  for (int at = 0; first_size + at + 1 < problem.size_count;) {
    if (try_merge(problem, first_dim + at, slots)) {
      remove_dimension(problem, first_dim + at, slots);
    } else {
      ++at;
    }
  }
  std::copy_n(problem.operands[slots.back()].sizes + first_dim, problem.size_count - first_size,
              &problem.sizes[first_size]);
}

}  // namespace hotplan::impl
