// One shape of the kernel, and its launch.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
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
  static Variant of(double step_time) {
    return {attend<S>, S::kRows, S::kKeys, S::kThreads, Shared<S>::kBytes, step_time};
  }

  /// For the block with the most steps. Here and below `args` has boxed teams.
  double time(const Arguments& args, int multiprocessors) const {
    const auto steps_up_to = [&](std::int64_t queries) {
      const std::int64_t shift =
          args.causal == HOTPLAN_CAUSAL_TOP_LEFT ? 0 : args.keys - args.queries;
      const std::int64_t seen =
          args.causal == HOTPLAN_CAUSAL_NONE
              ? args.keys
              : std::min(queries + shift, args.window + rows / args.team_size);
      return static_cast<double>(ceil_div(std::clamp<std::int64_t>(seen, 1, args.keys), keys));
    };
    const double fewest = steps_up_to(std::min(rows / args.team_size, args.queries));
    const double most = steps_up_to(args.queries);
    const double rounds =
        static_cast<double>(args.batch * args.teams * ceil_div(args.rows(), rows)) /
        multiprocessors;
    return step_time *
           std::max(most + fewest * (std::ceil(rounds) - 1), rounds * (fewest + most) / 2);
  }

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
  double step_time;  ///< Relative to the other variants of its depth.
};

}  // namespace hotplan::cuda::attention::hopper
