// One shape of the kernel, and its launch.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "cuda/algorithms.hpp"
#include "cuda/attention/hopper/kernel.cuh"
#include "cuda/attention/hopper/tensor_map.hpp"

namespace hotplan::cuda::attention::hopper {

/// A warpgroup's rows must be whole positions of one box, so teams are cut to a power of two.
inline Arguments with_boxed_teams(Arguments args) {
  const std::int64_t size = std::min<std::int64_t>(args.team_size & -args.team_size, kGroupRows);
  const std::int64_t parts = args.team_size / size;
  args.team_size = size;
  args.teams *= parts;
  args.teams_per_k_head *= parts;
  args.teams_per_v_head *= parts;
  return args;
}

struct Variant {
  template <class S>
  static Variant of() {
    return {attend<S>, S::kRows, S::kKeys, S::kThreads, Shared<S>::kBytes};
  }

  /// `args` has boxed teams.
  void launch(const sdk::Problem& problem, const Arguments& args, const Environment& environment,
              void* stream, bool overlaps_previous) const {
    const int team_size = static_cast<int>(args.team_size);
    const Work work{
        tensor_map(problem.operand(HOTPLAN_ATTENTION_Q), args.q.data, team_size, rows),
        tensor_map(problem.operand(HOTPLAN_ATTENTION_K), args.k.data, 1, keys),
        tensor_map(problem.operand(HOTPLAN_ATTENTION_V), args.v.data, 1, keys),
        tensor_map(problem.operand(HOTPLAN_ATTENTION_OUT), args.out.data, team_size, rows),
        args,
        std::countr_zero(static_cast<unsigned>(team_size)),
        TileOrder(args, rows, environment.l2_bytes)};
    launch_kernel(kernel, std::min(work.order.count(), environment.multiprocessors), threads,
                  stream, work, shared_bytes, overlaps_previous);
  }

  void (*kernel)(Work);
  int rows;
  int keys;
  int threads;
  int shared_bytes;
};

}  // namespace hotplan::cuda::attention::hopper
