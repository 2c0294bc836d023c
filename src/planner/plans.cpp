#include "planner/plans.hpp"

#include <utility>

namespace hotplan::impl {

void Plans::set_own(PlanPtr plan, bool settled, bool tuned) {
  own_ = std::move(plan);
  if (!own_) {
    own_state_ = OwnState::empty;
  } else if (tuned) {
    own_state_ = settled ? OwnState::tuned : OwnState::tuned_refinable;
  } else {
    own_state_ = settled ? OwnState::settled : OwnState::refinable;
  }
}

void Plans::set_cover(PlanPtr plan, bool tuned) {
  cover_ = std::move(plan);
  if (!cover_) {
    cover_state_ = CoverState::unavailable;
  } else {
    cover_state_ = tuned ? CoverState::tuned : CoverState::untuned;
  }
}

void Plans::take_ranked(const PlanPtr& plan, std::shared_ptr<const Candidate> stand_in) {
  set_own(plan, plan->grade() == Grade::preferred, false);
  if (plan->candidate().covers()) {
    set_cover(plan, false);
  } else {
    stand_in_ = std::move(stand_in);
  }
}

void Plans::take(const Choice& choice) {
  if (choice.role == Role::own) {
    set_own(choice.plan, choice.settled, choice.tuned);
  } else {
    set_cover(choice.plan, choice.tuned);
  }
}

void Plans::replace(const Choice& choice) {
  const auto is_wrong = [&](const PlanPtr& plan) {
    return plan && choice.wrong && plan->candidate().same_as(choice.wrong->candidate());
  };
  if (is_wrong(own_) || (own_ == cover_ && !tuned(Role::own))) {
    set_own(choice.plan, choice.settled, choice.tuned);
  }
  if (is_wrong(cover_)) {
    set_cover(choice.plan->candidate().covers() ? choice.plan : nullptr, tuned(Role::cover));
  }
  take(choice);
}

bool Plans::improved_by(const Plans& offered, Role role) const {
  const PlanPtr& plan = offered.as(role);
  if (!plan || !as(role)) return plan != nullptr;
  const bool final =
      role == Role::own ? own_state_ == OwnState::tuned : cover_state_ == CoverState::tuned;
  return !final && (offered.tuned(role) || plan->grade() < as(role)->grade());
}

void Plans::merge(const Plans& offered) {
  if (improved_by(offered, Role::own)) set_own(offered.own_, settled(), offered.tuned(Role::own));
  if (offered.settled()) settle();
  if (improved_by(offered, Role::cover)) set_cover(offered.cover_, offered.tuned(Role::cover));
  if (offered.cover_known()) end_cover_search();
  if (offered.saved()) lifetime_ = Lifetime::saved;
  if (!stand_in_) stand_in_ = offered.stand_in_;
  if (!rounding_) rounding_ = offered.rounding_;
}

void Plans::settle() { set_own(own_, true, tuned(Role::own)); }

void Plans::end_cover_search() {
  if (!cover_known()) cover_state_ = CoverState::unavailable;
}

void Plans::forget(Role role) {
  if (role == Role::own) return set_own(nullptr, false, false);
  cover_ = nullptr;
  cover_state_ = CoverState::unknown;
}

bool Plans::keep_for_saving(const Rounding* rounding) {
  // A problem can turn out to be a bucket. A restart finds that only through its rounding.
  const bool new_bucket = rounding != nullptr && !rounding_;
  if (new_bucket) rounding_ = std::make_shared<const Rounding>(*rounding);
  return std::exchange(lifetime_, Lifetime::saved) != Lifetime::saved || new_bucket;
}

}  // namespace hotplan::impl
