// What a cache entry knows of its problem: its plans, their states, and every transition.
#pragma once

#include <cstdint>
#include <memory>

#include "planner/rounding.hpp"
#include "runtime/plan.hpp"

namespace hotplan::impl {

/// What a plan is to a problem. The numbers are those of plan files.
enum class Role : std::uint8_t {
  own = 0,    ///< It serves the problem itself.
  cover = 1,  ///< It serves the problems near it that it accepts.
};

enum class OwnState : std::uint8_t {
  empty,
  refinable,  ///< A candidate of a better grade may be left to build.
  settled,    ///< None is left, but the candidates have not been timed.
  /// Tuning is over, but an exact plan may still be better, as where only the bucket was tuned.
  tuned_refinable,
  tuned,  ///< Nothing is left to build or to time.
};

enum class CoverState : std::uint8_t {
  unknown,      ///< The providers have not been asked for a cover.
  unavailable,  ///< They have none, and need not be asked again.
  untuned,
  tuned,
};

/// Whether a plan file gets the entry's untuned plans.
enum class Lifetime : std::uint8_t {
  /// It has only been a crowded kind's coarse bucket. Loaded from a file, that would pass for a
  /// declared bucket, and its problems would never be refined.
  process,
  saved,
};

/// A plan that tuning or a plan file has chosen for one role, whatever its grade.
struct Choice {
  Role role;
  PlanPtr plan;
  bool settled;
  bool tuned;
  PlanPtr wrong{};  ///< A plan that gave a wrong result, and must not stay in the other role.
};

/// The content of one entry, or what a build offers to it. A bucket is kept under the problem that
/// stands for it.
class Plans {
 public:
  const PlanPtr& own() const { return own_; }
  const PlanPtr& cover() const { return cover_; }
  const PlanPtr& as(Role role) const { return role == Role::own ? own_ : cover_; }
  /// Where no cover was built: the candidate that a restart can run on until own() is restored.
  const Candidate* stand_in() const { return stand_in_.get(); }
  /// What led to the problem, if it is a bucket.
  const Rounding* rounding() const { return rounding_.get(); }

  bool settled() const { return own_state_ == OwnState::settled || own_state_ == OwnState::tuned; }
  bool tuned(Role role) const {
    return role == Role::cover
               ? cover_state_ == CoverState::tuned
               : own_state_ == OwnState::tuned || own_state_ == OwnState::tuned_refinable;
  }
  bool cover_known() const { return cover_state_ != CoverState::unknown; }
  bool saved() const { return lifetime_ == Lifetime::saved; }

  /// Takes a plan that was chosen by rank. It is the cover too, if its candidate can cover.
  void take_ranked(const PlanPtr& plan, std::shared_ptr<const Candidate> stand_in);
  /// Takes a chosen plan for its role alone.
  void take(const Choice& choice);
  /// The same in a live entry, where the other role follows if it held the plan that lost.
  void replace(const Choice& choice);
  /// Takes what is better in `offered`. No state moves backwards.
  void merge(const Plans& offered);
  /// Notes that no candidate beats own().
  void settle();
  /// Notes that the providers were asked for a cover, whether or not they had one.
  void end_cover_search();
  void forget(Role role);
  /// Notes a use other than as a coarse bucket. Returns whether that changes anything.
  bool keep_for_saving(const Rounding* rounding);

 private:
  void set_own(PlanPtr plan, bool settled, bool tuned);
  void set_cover(PlanPtr plan, bool tuned);
  bool improved_by(const Plans& offered, Role role) const;

  PlanPtr own_;
  PlanPtr cover_;
  OwnState own_state_ = OwnState::empty;
  CoverState cover_state_ = CoverState::unknown;
  Lifetime lifetime_ = Lifetime::process;
  std::shared_ptr<const Candidate> stand_in_;
  std::shared_ptr<const Rounding> rounding_;
};

}  // namespace hotplan::impl
