// Tunes at once, or over a caller's real calls while the worker does all that takes time.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "planner/tuning/referee.hpp"
#include "runtime/worker.hpp"

namespace hotplan::impl {

/// Inside a DeviceScope.
class Tuner {
 public:
  Tuner(const Venue& venue, Launcher& launcher) : venue_(venue), launcher_(launcher) {}

  /// Returns the subject's plan afterwards. One thread tunes at a time, so that none disturbs
  /// another.
  PlanPtr tune_now(const Subject& subject, const PlanPtr& current, const Rules& rules);
  /// Builds and checks the candidates now. Returns the most workspace that one of them needs.
  std::uint64_t enlist(const Subject& subject, const PlanPtr& current, const Rules& rules);
  /// Launches the call on the candidate whose turn it is. If there is none, it returns false.
  bool try_turn(const Subject& subject, const PlanPtr& current, const Rules& rules,
                const Launch& launch, const Room& room);
  /// Decides the contests whose timers have all stopped.
  void conclude_all();
  void clear();

 private:
  /// One subject that is being tuned on real calls.
  struct Match;
  using MatchPtr = std::shared_ptr<Match>;

  /// Null if too many are under way. `made` says whether it is new.
  MatchPtr match_for(const Subject& subject, KeyView key, const PlanPtr& current, bool& made);
  void admit(const MatchPtr& match, const Rules& rules);
  void conclude(const MatchPtr& match);
  void remove(const MatchPtr& match);
  bool decided(KeyView key, Role role) const;
  void run_lap(Match& match, Contest& contest, Contest::Lap& lap, const Launch& launch,
               const Room& room);

  Venue venue_;
  Launcher& launcher_;
  std::mutex scratch_mutex_;
  std::mutex mutex_;
  std::array<std::unordered_map<KeyView, MatchPtr, KeyHash>, 2> matches_;  // by role
};

}  // namespace hotplan::impl
