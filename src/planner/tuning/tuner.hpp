// Tunes at once, or over a caller's real calls while the worker does all that takes time.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "planner/tuning/tuning_job.hpp"
#include "runtime/worker.hpp"

namespace hotplan::impl {

/// Inside a DeviceScope.
class Tuner {
 public:
  Tuner(const TuningServices& services, Launcher& launcher)
      : services_(services), launcher_(launcher) {}

  /// Returns the target's plan afterwards. One thread tunes at a time, so that none disturbs
  /// another.
  PlanPtr tune_now(const TuningTarget& target, const PlanPtr& current, const TuningLimits& limits);
  /// Builds and checks the candidates now. Returns the most workspace that one of them needs.
  std::uint64_t prepare_candidates(const TuningTarget& target, const PlanPtr& current,
                                   const TuningLimits& limits);
  /// Launches the call on the candidate whose turn it is. If there is none, or its launch does
  /// not go through, it returns false and the call is still to be launched.
  bool try_trial(const TuningTarget& target, const PlanPtr& current, const TuningLimits& limits,
                 const Launch& launch, const UsableWorkspace& usable);
  /// Chooses the winner wherever all trials have run and their timers have stopped.
  void finish_all();
  void clear();

 private:
  /// One target that is being tuned on real calls.
  struct Incremental;
  using IncrementalPtr = std::shared_ptr<Incremental>;

  /// Null if too many are under way. `made` says whether it is new.
  IncrementalPtr tuning_for(const TuningTarget& target, KeyView key, const PlanPtr& current,
                            bool& made);
  void check_candidates(const IncrementalPtr& tuning, const TuningLimits& limits);
  void finish(const IncrementalPtr& tuning);
  void remove(const IncrementalPtr& tuning);
  bool decided(KeyView key, Role role) const;
  /// Returns whether the call was launched.
  bool run_trial(Incremental& tuning, TrialSchedule& schedule, TrialSchedule::Trial& trial,
                 const Launch& launch, const UsableWorkspace& usable);

  TuningServices services_;
  Launcher& launcher_;
  std::mutex scratch_mutex_;
  std::mutex mutex_;
  std::array<std::unordered_map<KeyView, IncrementalPtr, KeyHash>, 2> under_way_;  // by role
};

}  // namespace hotplan::impl
