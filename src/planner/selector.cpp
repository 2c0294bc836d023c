#include "planner/selector.hpp"

#include <algorithm>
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
      std::min<std::uint64_t>(problem.workspace_limit, std::bit_floor(workspace.bytes()));
}

Selection Selector::find(const Problem& problem, KeyView key, const Room& room,
                         Purpose purpose) const {
  Selection selection;
  auto [plan, settled, tuned] = store_.cache().own(key);
  if (plan && offer(std::move(plan), room, selection)) {
    selection.path = Path::hit;
    selection.tuned = tuned;
    if (settled) return selection;
  } else {
    find_cover(problem, key, room, purpose, selection);
    if (!selection.plan) return selection;
    selection.path = Path::covered;
  }
  if (purpose == Purpose::to_explain || deterministic_ || store_.frozen()) return selection;
  const Grade grade = selection.plan->grade();
  if (decisions_.any() && !selection.too_large && decisions_.has_better(key, grade)) {
    refiner_.restore(problem, key);
    selection.tuned = true;
  } else if (grade != Grade::preferred && (selection.tuned || purpose != Purpose::to_tune)) {
    // Tuning goes first, since it checks a candidate before it serves.
    refiner_.note_problem(problem, key, grade);
  }
  return selection;
}

void Selector::find_cover(const Problem& problem, KeyView key, const Room& room, Purpose purpose,
                          Selection& selection) const {
  const PlanCache& cache = store_.cache();
  const auto in_bucket = [&](const Rounding& rounding) {
    const auto bucket = bucket_of(problem, rounding);
    if (!bucket) return false;
    PlanCache::Found found = cache.cover(Key::exact(*bucket).view());
    if (!offer_bucket(std::move(found.plan), problem, room, selection)) return false;
    selection.tuned = found.tuned;
    if (purpose != Purpose::to_run) selection.rounding = rounding;
    return true;
  };
  if (deterministic_) {
    if (!decisions_.find(key, Role::own)) in_bucket(fixed_rounding(*problem.schema));
    return;
  }
  const Key family_key = Key::family(problem);
  const std::shared_ptr<const Family> family = store_.families().find(family_key.view());
  if (!family) return;
  const auto count_call = [&](const Rounding* rounding) {
    const Grade grade = selection.plan->grade();
    if (purpose != Purpose::to_run || grade == Grade::preferred || store_.frozen() ||
        (rounding != nullptr && selection.tuned))
      return;
    refiner_.note_bucket(problem, family_key.view(), rounding, grade);
  };
  for (const Family::Declared& declared : family->declared) {
    if (in_bucket(declared.rounding)) return count_call(&declared.rounding);
  }
  if (family->learned && in_bucket(*family->learned)) return count_call(&*family->learned);
  // A bucket's decision is followed also where a shape-agnostic plan could cover.
  if (family->agnostic.empty() || purpose == Purpose::to_tune ||
      (decisions_.any() && !selection.bucket_refused && !store_.frozen() &&
       decided_rounding(problem, decisions_.leads(family_key.view())))) {
    return;
  }
  for (const Family::Agnostic& agnostic : family->agnostic) {
    PlanPtr plan = cache.cover(agnostic.entry.view()).plan;
    if (plan && plan->candidate().reach == Reach::family && plan->accepts(problem) &&
        offer(std::move(plan), room, selection)) {
      return count_call(nullptr);
    }
  }
}

std::optional<Rounding> Selector::decided_rounding(const Problem& problem,
                                                   const Decisions::Leads& leads) const {
  for (const Rounding& rounding : leads.roundings) {
    const auto bucket = bucket_of(problem, rounding);
    if (bucket && decisions_.find(Key::exact(*bucket).view(), Role::cover)) return rounding;
  }
  return std::nullopt;
}

bool Selector::follow_decisions(const Problem& problem, const Room& room, Purpose purpose,
                                Selection& selection) const {
  const Key key = Key::exact(problem);
  const Key family = Key::family(problem);
  const Decisions::Leads leads = decisions_.leads(family.view());
  const auto plans_of = [&](const Problem& target, const Rounding* rounding) {
    const auto plans =
        store_.acquire(target, {.goal = Goal::cover, .rounding = rounding}, Admission::ordinary);
    return plans.value_or(Plans());
  };
  const auto [own, cover] = decisions_.find(key.view());
  if (own || (cover && cover->rounding.empty())) {
    const auto plans = store_.acquire(problem, {.goal = Goal::quick}, Admission::ordinary);
    if (!plans) return false;
    const bool restoring = offer(plans->own, room, selection) && !plans->settled && own;
    if (restoring) refiner_.restore(problem, key.view());
    selection.tuned = plans->own_tuned || restoring;
    return true;
  }
  if (const auto rounding =
          selection.bucket_refused ? std::nullopt : decided_rounding(problem, leads)) {
    const auto bucket = bucket_of(problem, *rounding);
    store_.families().declare(family.view(), *rounding);
    const Plans plans = bucket ? plans_of(*bucket, &*rounding) : Plans();
    if (offer_bucket(plans.cover, problem, room, selection) || selection.too_large) {
      selection.tuned = plans.cover_tuned;
      selection.rounding = rounding;
      return true;
    }
  }
  return purpose != Purpose::to_tune &&
         std::ranges::any_of(leads.agnostic, [&](const StoredKey& entry) {
           if (!decisions_.find(entry.view(), Role::cover)) return false;
           PlanPtr plan = plans_of(problem_of(entry.view()), nullptr).cover;
           return plan && plan->candidate().reach == Reach::family && plan->accepts(problem) &&
                  offer(std::move(plan), room, selection);
         });
}

void Selector::plan_miss(const Problem& problem, const Room& room, bool cached, Purpose purpose,
                         Selection& selection) const {
  const auto obtain = [&](const Problem& target, BuildOrder order) {
    if (cached) return store_.acquire(target, order, Admission::ordinary);
    if (!deterministic_) order.wanted = 1;
    return store_.build_uncached(target, order);
  };
  std::optional<Rounding> rounding;
  if (deterministic_) {
    if (!decisions_.find(Key::exact(problem).view(), Role::own)) {
      rounding = fixed_rounding(*problem.schema);
    }
  } else if (cached) {
    rounding = store_.families().learn(Key::family(problem).view(), problem);
    if (decisions_.any() && follow_decisions(problem, room, purpose, selection)) return;
  }
  // A neighbour of a bucket that refused would most likely be refused by another one too.
  const bool try_bucket = rounding && !selection.bucket_refused;
  if (const auto bucket = try_bucket ? bucket_of(problem, *rounding) : std::nullopt;
      bucket && *bucket != problem) {
    const auto plans = obtain(*bucket, {.goal = Goal::cover, .rounding = &*rounding});
    if (plans && (offer_bucket(plans->cover, problem, room, selection) || selection.too_large)) {
      selection.tuned = plans->cover_tuned;
      selection.rounding = rounding;
      return;
    }
  }
  const Rounding* const as_bucket =
      try_bucket && bucket_of(problem, *rounding) == problem ? &*rounding : nullptr;
  if (const auto plans = obtain(problem, {.goal = Goal::quick, .rounding = as_bucket})) {
    offer(plans->own, room, selection);
    selection.tuned = plans->own_tuned;
  }
}

}  // namespace hotplan::impl
