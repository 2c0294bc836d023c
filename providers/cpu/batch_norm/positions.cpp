#include "cpu/batch_norm/positions.hpp"

#include <hotplan/ops/batch_norm.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <numeric>

namespace hotplan::cpu::batch_norm {

Positions::Positions(const sdk::Problem& problem) {
  const hotplan_layout& x = problem.operand(HOTPLAN_BATCH_NORM_X);
  const hotplan_layout& out = problem.operand(HOTPLAN_BATCH_NORM_OUT);
  std::array<int, HOTPLAN_MAX_RANK> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{},
                    [&](int dim) { return dim < out.rank ? std::abs(out.strides[dim]) : 0; });
  int rank = 0;
  for (const int dim : order) {
    if (dim >= out.rank || dim == HOTPLAN_BATCH_NORM_CHANNELS || out.sizes[dim] == 1) continue;
    std::int64_t size = out.sizes[dim];
    count_ *= size;
    const bool continues = rank > 0 && x_.strides[rank - 1] == x.strides[dim] * size &&
                           out_.strides[rank - 1] == out.strides[dim] * size;
    if (continues) size *= out_.sizes[--rank];
    x_.sizes[rank] = out_.sizes[rank] = size;
    x_.strides[rank] = x.strides[dim];
    out_.strides[rank++] = out.strides[dim];
  }
  if (rank == 0) x_.sizes[0] = out_.sizes[0] = 1;
  x_.rank = out_.rank = std::max(rank, 1);
}

}  // namespace hotplan::cpu::batch_norm
