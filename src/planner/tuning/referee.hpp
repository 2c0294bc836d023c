// The steps of tuning one problem or bucket: build its candidates, check them, keep the winner.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/file/archive.hpp"
#include "planner/tuning/rig.hpp"

namespace hotplan::impl {

/// What is tuned: a problem's own plan, or the cover of a bucket.
struct Subject {
  Problem problem;
  std::optional<Rounding> rounding;  ///< What led to the bucket.

  Role role() const { return rounding ? Role::cover : Role::own; }
};

struct Rules {
  std::uint32_t candidates;
  std::uint64_t workspace_bytes;  ///< No plan that needs more takes part.
};

/// What tuning works with.
struct Venue {
  const ProviderSet& providers;
  const Builder& builder;
  PlanStore& store;
  Decisions& decisions;
  const Archive& archive;
  Counters& counters;
  std::uint64_t scratch_limit;
};

/// For one thread at a time, inside a DeviceScope.
class Referee {
 public:
  Referee(const Venue& venue, const Subject& subject, PlanPtr default_plan);

  /// Times every candidate on scratch memory, and keeps the fastest that is right.
  void tune_on_scratch(const Rules& rules);
  /// The plans that passed the check, for turns on real calls. Empty if that leaves no choice, in
  /// which case the decision is made.
  std::vector<PlanPtr> admit(const Rules& rules);
  /// After the admitted plans' turns.
  void conclude(const std::vector<Standing>& standings);

 private:
  /// Does the work that needs a rig. If there can be none, the default stays.
  template <class Work>
  void on_a_rig(const Rules& rules, const Work& work);
  std::vector<PlanPtr> build_field(const Rules& rules);
  /// Adds the plan to right_ if it passes. It may show up one that passed before.
  void examine(Rig& rig, const PlanPtr& plan);
  void condemn(const Plan& plan, const std::string& fault);
  /// With no plan of the field right: on a fallback that is, else on the default.
  void decide_on_last_resort(Rig& rig);
  void remark(const Plan& plan, std::string text, bool wrong = false);
  void decide(const PlanPtr& winner, const std::vector<Standing>& standings, bool tuned);

  const Venue& venue_;
  Subject subject_;
  Problem tried_on_;
  PlanPtr default_;
  std::vector<Candidate> fallbacks_;
  std::vector<PlanPtr> right_;
  std::vector<Remark> remarks_;
  bool default_is_wrong_ = false;
};

}  // namespace hotplan::impl
