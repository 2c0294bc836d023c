#include "planner/selector.hpp"

#include <bit>

namespace hotplan::impl {
namespace {

/// Returns whether the plan is the selection's now.
bool offer(PlanPtr plan, const Room& room, Selection& selection) {
  if (!room.fits(*plan)) {
    selection.too_large = true;
    return false;
  }
  selection.plan = std::move(plan);
  return true;
}

bool offer_bucket(PlanPtr plan, const Problem& problem, const Room& room, Selection& selection) {
  if (!plan) return false;
  if (plan->accepts(problem)) return offer(std::move(plan), room, selection);
  selection.bucket_refused = true;
  return false;
}

}  // namespace

Rounding fixed_rounding(const Schema& schema) { return learned_rounding(schema, ~0U); }

void limit_to(const Workspace& workspace, Problem& problem) {
  // A power of two, so that a workspace whose size varies does not make every call a new problem.
  problem.workspace_limit =
      std::min<std::uint64_t>(problem.workspace_limit, std::bit_floor(workspace.bytes));
}

Selection Selector::find(const Problem& problem, KeyView key, const Room& room, bool in_use) const {
  in_use &= !deterministic_;
  Selection selection;
  auto [plan, settled] = store_.cache().own(key);
  if (plan && offer(std::move(plan), room, selection)) {
    selection.path = Path::hit;
    if (!settled && in_use && !store_.frozen()) {
      refiner_.note_problem(problem, key, selection.plan->grade());
    }
  } else {
    find_cover(problem, key, room, in_use && !store_.frozen(), selection);
    if (selection.plan) selection.path = Path::covered;
  }
  return selection;
}

void Selector::find_cover(const Problem& problem, KeyView key, const Room& room, bool in_use,
                          Selection& selection) const {
  const PlanCache& cache = store_.cache();
  const auto in_bucket = [&](const Rounding& rounding) {
    const auto bucket = bucket_of(problem, rounding);
    return bucket &&
           offer_bucket(cache.cover(Key::exact(*bucket).view()), problem, room, selection);
  };
  if (deterministic_) {
    in_bucket(fixed_rounding(*problem.schema));
    return;
  }
  const Key family_key = Key::family(problem);
  const std::shared_ptr<const Family> family = store_.families().find(family_key.view());
  if (!family) return;
  const auto count_call = [&](const Rounding* rounding) {
    const Grade grade = selection.plan->grade();
    if (!in_use || grade == Grade::preferred) return;
    refiner_.note_problem(problem, key, grade);
    refiner_.note_bucket(problem, family_key.view(), rounding, grade);
  };
  for (const Family::Declared& declared : family->declared) {
    if (in_bucket(declared.rounding)) return count_call(&declared.rounding);
  }
  if (family->learned && in_bucket(*family->learned)) return count_call(&*family->learned);
  for (const Family::Agnostic& agnostic : family->agnostic) {
    PlanPtr plan = cache.cover(agnostic.entry.view());
    if (plan && plan->accepts(problem) && offer(std::move(plan), room, selection)) {
      return count_call(nullptr);
    }
  }
}

void Selector::plan_miss(const Problem& problem, const Room& room, bool cached,
                         Selection& selection) const {
  const auto obtain = [&](const Problem& target, BuildOrder order) {
    if (cached) return store_.acquire(target, order, Admission::ordinary);
    if (!deterministic_) order.wanted = 1;
    return store_.build_uncached(target, order);
  };
  std::optional<Rounding> rounding;
  if (deterministic_) {
    rounding = fixed_rounding(*problem.schema);
  } else if (cached) {
    rounding = store_.families().learn(Key::family(problem).view(), problem);
  }
  // A neighbour of a bucket that refused would most likely be refused by another one too.
  const bool try_bucket = rounding && !selection.bucket_refused;
  if (const auto bucket = try_bucket ? bucket_of(problem, *rounding) : std::nullopt;
      bucket && *bucket != problem) {
    const auto plans = obtain(*bucket, {.goal = Goal::cover, .rounding = &*rounding});
    if (plans && (offer_bucket(plans->cover, problem, room, selection) || selection.too_large)) {
      return;
    }
  }
  if (const auto plans = obtain(problem, {.goal = Goal::quick})) offer(plans->own, room, selection);
}

}  // namespace hotplan::impl
