// Has the worker build a better-graded plan for the problems and buckets that stay in use.
#pragma once

#include <cstdint>
#include <optional>

#include "planner/counters.hpp"
#include "planner/hot_table.hpp"
#include "planner/plan_store.hpp"
#include "runtime/worker.hpp"

namespace hotplan::impl {

class Refiner {
 public:
  Refiner(PlanStore& store, Worker& worker, Counters& counters, HotTable::Clock::duration hot_after)
      : store_(store), worker_(worker), counters_(counters), hot_(hot_after) {}

  /// Both count a call that ran on a plan of this grade.
  void note_problem(const Problem& problem, KeyView key, Grade grade);
  /// `rounding` leads to the bucket to build. Without one it is the family's learned bucket, in
  /// which `also_varying` sizes are rounded too.
  void note_bucket(const Problem& problem, KeyView family, const Rounding* rounding, Grade grade,
                   std::uint32_t also_varying = 0);
  /// For a problem that has a decision better than the plan it ran on.
  void restore(const Problem& problem, KeyView key);

 private:
  template <class Job>
  void submit(std::uint64_t hot_key, Job job);
  /// Returns whether trying again later could help.
  bool refine(const Problem& problem, BuildOrder order);

  PlanStore& store_;
  Worker& worker_;
  Counters& counters_;
  HotTable hot_;
};

}  // namespace hotplan::impl
