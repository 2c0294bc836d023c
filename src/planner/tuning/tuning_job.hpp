// The steps of tuning one problem or bucket: build its candidates, check them, keep the winner.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/file/plan_file_io.hpp"
#include "planner/tuning/scratch_runner.hpp"

namespace hotplan::impl {

/// What is tuned: a problem's own plan, or the cover of a bucket.
struct TuningTarget {
  Problem problem;
  std::optional<Rounding> rounding;  ///< What led to the bucket.

  Role role() const { return rounding ? Role::cover : Role::own; }
};

struct TuningLimits {
  std::uint32_t candidates;
  std::uint64_t workspace_bytes;  ///< No plan that needs more takes part.
};

/// The parts of a context that tuning uses.
struct TuningServices {
  const ProviderSet& providers;
  const Builder& builder;
  PlanStore& store;
  Decisions& decisions;
  const PlanFileIo& plan_files;
  Counters& counters;
  std::uint64_t scratch_limit;
};

/// For one thread at a time, inside a DeviceScope.
class TuningJob {
 public:
  TuningJob(const TuningServices& services, const TuningTarget& target, PlanPtr default_plan);

  /// Times every candidate on scratch memory, and keeps the fastest that is right.
  void tune_on_scratch(const TuningLimits& limits);
  /// The plans that passed the check, for trials on real calls. Empty if that leaves no choice, in
  /// which case the decision is made.
  std::vector<PlanPtr> check_candidates(const TuningLimits& limits);
  /// Keeps the winner of those trials.
  void finish(const std::vector<Measurement>& measurements);

 private:
  /// Builds the candidates and scratch operands for `work`. If that fails, the default stays.
  template <class Work>
  void with_runner(const TuningLimits& limits, const Work& work);
  std::vector<PlanPtr> build_candidates(const TuningLimits& limits);
  /// Adds the plan to passed_ if its result is right. This may also reveal that an earlier plan is
  /// wrong.
  void check(ScratchRunner& runner, const PlanPtr& plan);
  void mark_wrong(const Plan& plan, const std::string& fault);
  /// For when every candidate is wrong: chooses a fallback that is right, or else keeps the
  /// default.
  void decide_on_fallback(ScratchRunner& runner);
  void remark(const Plan& plan, std::string text, bool wrong = false);
  void decide(const PlanPtr& winner, const std::vector<Measurement>& measurements, bool tuned);

  const TuningServices& services_;
  TuningTarget target_;
  Problem tried_on_;
  PlanPtr default_;
  std::vector<Candidate> fallbacks_;
  std::vector<PlanPtr> passed_;
  std::vector<Remark> remarks_;
  bool default_is_wrong_ = false;
};

}  // namespace hotplan::impl
