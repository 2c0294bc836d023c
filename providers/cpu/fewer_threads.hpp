// Makes a candidate of another one, held to fewer threads.
#pragma once

#include <memory>

#include "cpu/algorithm.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu {

/// Why fewer threads cannot gain on work of this cost, in parallel_for's unit; null if they may.
const char* why_not_fewer(Threads threads, double cost);

std::unique_ptr<sdk::Plan> hold_to(Threads threads, std::unique_ptr<sdk::Plan> plan);

/// Has the base's grade, so it must follow the base in the provider's table. It serves a bucket at
/// most, since the best thread count changes with the size.
template <const Algorithm& Base, Threads Share, double (*Cost)(const sdk::Problem&)>
constexpr Algorithm on_fewer_threads(const sdk::Support& support, const char* name) {
  return {support.op,
          name,
          HOTPLAN_REACH_BUCKET,
          [](const Environment& environment, const sdk::Problem& problem) {
            sdk::Verdict verdict = Base.judge(environment, problem);
            const char* const reason = why_not_fewer(Share, Cost(problem));
            return verdict.refusal.empty() && reason != nullptr ? sdk::decline(reason) : verdict;
          },
          [](const Environment& environment, const sdk::BuildRequest& request) {
            return hold_to(Share, Base.build(environment, request));
          },
          &support,
          [](const Environment& environment, const sdk::Problem& problem) {
            return Base.why_not(environment, problem);
          }};
}

}  // namespace hotplan::cpu
