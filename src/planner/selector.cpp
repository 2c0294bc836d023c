#include "planner/selector.hpp"

#include <algorithm>
#include <bit>

namespace hotplan::impl {
namespace {

/// Returns whether the plan is the selection's now.
bool offer(Borrowed<Plan>&& plan, const UsableWorkspace& usable, Selection& selection) {
  if (!usable.fits(*plan)) {
    selection.too_large = true;
    return false;
  }
  selection.grade = plan->grade();
  selection.plan = std::move(plan);
  return true;
}

bool offer_bucket(Borrowed<Plan>&& plan, const Problem& problem, const UsableWorkspace& usable,
                  Selection& selection) {
  if (!plan) return false;
  const std::optional<Grade> grade = plan->grade_for(problem);
  if (!plan->accepts_at(grade)) {
    selection.bucket_refused = true;
    return false;
  }
  if (!offer(std::move(plan), usable, selection)) return false;
  selection.grade = grade.value_or(Grade::fallback);
  return true;
}

bool tunes(Purpose purpose) {
  return purpose == Purpose::to_tune || purpose == Purpose::to_tune_now;
}

/// A coarse bucket's candidate is preferred for other sizes than the call's.
Grade grade_to_beat(const Selection& selection) {
  return std::max(selection.grade, selection.coarse ? Grade::adequate : Grade::preferred);
}

}  // namespace

void limit_to(const Workspace& workspace, Problem& problem) {
  // A power of two, so that a workspace whose size varies does not make every call a new problem.
  problem.workspace_limit =
      std::min<std::uint64_t>(problem.workspace_limit, std::bit_floor(workspace.bytes()));
}

Selection Selector::find(const Problem& problem, KeyView key, const UsableWorkspace& usable,
                         Purpose purpose) const {
  Selection selection;
  auto [plan, settled, tuned] = store_.cache().own(key);
  if (plan && offer(std::move(plan), usable, selection)) {
    selection.path = Path::hit;
    selection.tuned = tuned;
    if (settled) return selection;
  } else {
    if (determinism_.adapts()) {
      const Key family = Key::family(problem);
      find_cover(problem, family.view(), usable, purpose, selection);
      if (!selection.plan) find_coarse(problem, key, family.view(), usable, purpose, selection);
      if (!selection.plan && store_.frozen()) {
        const Borrowed<Family> known = store_.families().find(family.view());
        if (known) find_agnostic(problem, *known, Grade::fallback, usable, selection);
      }
    } else if (const auto rounding = fixed_rounding(problem, key)) {
      offer_in_bucket(problem, *rounding, usable, purpose, selection);
    }
    if (!selection.plan) return selection;
    selection.path = Path::covered;
  }
  if (purpose == Purpose::to_explain || !determinism_.adapts() || store_.frozen()) return selection;
  const Grade grade = grade_to_beat(selection);
  if (decisions_.any() && !selection.too_large && decisions_.has_better(key, grade)) {
    refiner_.restore(problem, key);
    selection.tuned = true;
  } else if (grade != Grade::preferred && (selection.tuned || !tunes(purpose))) {
    // Tuning goes first, since it checks a candidate before it serves.
    refiner_.note_problem(problem, key, grade);
  }
  return selection;
}

std::optional<Rounding> Selector::fixed_rounding(const Problem& problem, KeyView key) const {
  return decisions_.has_own(key) ? std::nullopt : determinism_.fixed_rounding(*problem.schema);
}

bool Selector::offer_in_bucket(const Problem& problem, const Rounding& rounding,
                               const UsableWorkspace& usable, Purpose purpose,
                               Selection& selection) const {
  const auto bucket = bucket_of(problem, rounding);
  if (!bucket) return false;
  PlanCache::Found found = store_.cache().cover(Key::exact(*bucket).view());
  if (!offer_bucket(std::move(found.plan), problem, usable, selection)) return false;
  selection.tuned = found.tuned;
  if (purpose != Purpose::to_run) selection.rounding = rounding;
  return true;
}

void Selector::find_cover(const Problem& problem, KeyView family_key, const UsableWorkspace& usable,
                          Purpose purpose, Selection& selection) const {
  const Borrowed<Family> family = store_.families().find(family_key);
  if (!family) return;
  const auto in_bucket = [&](const Rounding& rounding) {
    return offer_in_bucket(problem, rounding, usable, purpose, selection);
  };
  const auto count_call = [&](const Rounding* rounding) {
    const Grade grade = selection.grade;
    if (purpose != Purpose::to_run || grade == Grade::preferred || store_.frozen() ||
        (rounding != nullptr && selection.tuned))
      return;
    refiner_.note_bucket(problem, family_key, rounding, grade);
  };
  for (auto declared = family->declared.rbegin(); declared != family->declared.rend(); ++declared) {
    if (in_bucket(declared->rounding)) return count_call(&declared->rounding);
  }
  if (family->learned && in_bucket(*family->learned)) return count_call(&*family->learned);
  // A bucket's decision is followed also where a shape-agnostic plan could cover.
  if (family->agnostic.empty() || tunes(purpose) ||
      (decisions_.any() && !selection.bucket_refused && !store_.frozen() &&
       decided_rounding(problem, decisions_.cover_index(family_key)))) {
    return;
  }
  if (find_agnostic(problem, *family, Grade::adequate, usable, selection)) count_call(nullptr);
}

bool Selector::find_agnostic(const Problem& problem, const Family& family, Grade worst,
                             const UsableWorkspace& usable, Selection& selection) const {
  for (const Family::Agnostic& agnostic : family.agnostic) {
    Borrowed<Plan> plan = store_.cache().cover(agnostic.entry.view()).plan;
    if (!plan || plan->candidate().reach != Reach::family) continue;
    const std::optional<Grade> grade = plan->grade_for(problem);
    if (!grade || *grade > worst || (selection.plan && *grade >= selection.grade)) continue;
    if (!offer(std::move(plan), usable, selection)) continue;
    selection.grade = *grade;
    if (grade == Grade::preferred) break;
  }
  return static_cast<bool>(selection.plan);
}

void Selector::find_coarse(const Problem& problem, KeyView key, KeyView family,
                           const UsableWorkspace& usable, Purpose purpose,
                           Selection& selection) const {
  const Kinds& kinds = store_.kinds();
  if (selection.too_large || purpose == Purpose::to_tune_now) return;
  const std::optional<Coarsening> coarsening = kinds.coarsening(problem);
  if (!coarsening || decided(problem, key, family, selection.bucket_refused)) return;
  const auto& [variation, coarsest, least_planned_seconds, dispatch] = *coarsening;
  const bool counts = purpose != Purpose::to_explain && !store_.frozen();
  const bool may_dispatch = dispatch && usable.fits(*dispatch);
  if (may_dispatch && dispatch->accepts(problem)) {
    offer(dispatch, usable, selection);
  }
  // Buckets that were built before the kind came to its present level still serve.
  for (int level = Spacing::kLearned - 1; level >= coarsest && !selection.plan; --level) {
    offer_in_bucket(problem, coarse_grid(problem, variation, level), usable, purpose, selection);
  }
  if (selection.plan) {
    selection.coarse = selection.plan.get() == dispatch.get() || !selection.tuned;
    if (counts && selection.coarse) {
      refiner_.note_bucket(problem, family, nullptr, grade_to_beat(selection), variation.slots);
    }
    return;
  }
  // After a refusal only a plan for this one problem is left to build.
  const double seconds =
      selection.bucket_refused ? kinds.most_unplanned_seconds() : least_planned_seconds;
  if (!may_dispatch || (kinds.least_seconds(problem) >= seconds && !store_.frozen())) return;
  offer(dispatch, usable, selection);
  selection.coarse = true;
  if (const auto rounding = counts ? coarse_rounding(problem, variation, coarsest) : std::nullopt) {
    refiner_.note_bucket(problem, family, &*rounding, dispatch->grade());
  }
}

bool Selector::decided(const Problem& problem, KeyView key, KeyView family,
                       bool bucket_refused) const {
  if (!decisions_.any() || store_.frozen()) return false;
  const auto [own, cover] = decisions_.find(key);
  if (own || (cover && cover->rounding.empty())) return true;
  const Decisions::CoverIndex cover_index = decisions_.cover_index(family);
  return !cover_index.agnostic.empty() ||
         (!bucket_refused && decided_rounding(problem, cover_index));
}

std::optional<Rounding> Selector::decided_rounding(const Problem& problem,
                                                   const Decisions::CoverIndex& cover_index) const {
  for (const Rounding& rounding : cover_index.roundings) {
    const auto bucket = bucket_of(problem, rounding);
    if (bucket && decisions_.find(Key::exact(*bucket).view(), Role::cover)) return rounding;
  }
  return std::nullopt;
}

bool Selector::follow_decisions(const Problem& problem, const UsableWorkspace& usable,
                                Purpose purpose, Selection& selection) const {
  const Key key = Key::exact(problem);
  const Key family = Key::family(problem);
  const Decisions::CoverIndex cover_index = decisions_.cover_index(family.view());
  const auto plans_of = [&](const Problem& target, const Rounding* rounding) {
    const auto plans =
        store_.acquire(target, {.goal = Goal::cover, .rounding = rounding}, Admission::ordinary);
    return plans.value_or(Plans());
  };
  const auto [own, cover] = decisions_.find(key.view());
  if (own || (cover && cover->rounding.empty())) {
    const auto plans = store_.acquire(problem, {.goal = Goal::quick}, Admission::ordinary);
    if (!plans) return false;
    const bool restoring = offer(plans->own(), usable, selection) && !plans->settled() && own;
    if (restoring) refiner_.restore(problem, key.view());
    selection.tuned = plans->tuned(Role::own) || restoring;
    return true;
  }
  if (const auto rounding =
          selection.bucket_refused ? std::nullopt : decided_rounding(problem, cover_index)) {
    const auto bucket = bucket_of(problem, *rounding);
    store_.families().declare(family.view(), *rounding);
    const Plans plans = bucket ? plans_of(*bucket, &*rounding) : Plans();
    if (offer_bucket(plans.cover(), problem, usable, selection) || selection.too_large) {
      selection.tuned = plans.tuned(Role::cover);
      selection.rounding = rounding;
      return true;
    }
  }
  return !tunes(purpose) && std::ranges::any_of(cover_index.agnostic, [&](const StoredKey& entry) {
    if (!decisions_.find(entry.view(), Role::cover)) return false;
    PlanPtr plan = plans_of(problem_of(entry.view()), nullptr).cover();
    return plan && plan->candidate().reach == Reach::family && plan->accepts(problem) &&
           offer(std::move(plan), usable, selection);
  });
}

void Selector::plan_miss(const Problem& problem, const UsableWorkspace& usable, bool cached,
                         Purpose purpose, Selection& selection) const {
  if (!cached || !determinism_.adapts()) {
    return plan_fine(problem, fixed_rounding(problem, Key::exact(problem).view()), usable, cached,
                     selection);
  }
  const Key family = Key::family(problem);
  const std::optional<Coarsening> coarsening =
      purpose == Purpose::to_tune_now ? std::nullopt : store_.kinds().coarsening(problem);
  const std::optional<Rounding> rounding = store_.families().learn(family.view(), problem);
  if (decisions_.any() && follow_decisions(problem, usable, purpose, selection)) return;
  const bool cache_was_full = store_.full();
  if (!coarsening || !plan_coarse(problem, *coarsening, usable, selection)) {
    plan_fine(problem, rounding, usable, cached, selection);
  }
  if (selection.plan && purpose != Purpose::to_tune_now) {
    store_.unless_frozen(
        [&] { store_.kinds().note_miss(problem, *selection.plan, cache_was_full); });
  }
}

bool Selector::plan_coarse(const Problem& problem, const Coarsening& coarsening,
                           const UsableWorkspace& usable, Selection& selection) const {
  const auto rounding = selection.bucket_refused
                            ? std::nullopt
                            : coarse_rounding(problem, coarsening.variation, coarsening.level);
  const auto bucket = rounding ? bucket_of(problem, *rounding) : std::nullopt;
  if (!bucket) return false;
  const auto plans =
      store_.acquire(*bucket, {.goal = Goal::cover, .rounding = &*rounding}, Admission::ordinary);
  if (!plans || !offer_bucket(plans->cover(), problem, usable, selection))
    return selection.too_large;
  selection.tuned = plans->tuned(Role::cover);
  selection.rounding = rounding;
  return true;
}

void Selector::plan_fine(const Problem& problem, const std::optional<Rounding>& rounding,
                         const UsableWorkspace& usable, bool cached, Selection& selection) const {
  const auto obtain = [&](const Problem& target, BuildOrder order) {
    if (cached) return store_.acquire(target, order, Admission::ordinary);
    if (determinism_.adapts()) order.wanted = 1;
    return store_.build_uncached(target, order);
  };
  // A neighbour of a bucket that refused would most likely be refused by another one too.
  const bool try_bucket = rounding && !selection.bucket_refused;
  if (const auto bucket = try_bucket ? bucket_of(problem, *rounding) : std::nullopt;
      bucket && *bucket != problem) {
    const auto plans = obtain(*bucket, {.goal = Goal::cover, .rounding = &*rounding});
    if (plans &&
        (offer_bucket(plans->cover(), problem, usable, selection) || selection.too_large)) {
      selection.tuned = plans->tuned(Role::cover);
      selection.rounding = rounding;
      return;
    }
  }
  const Rounding* const as_bucket =
      try_bucket && bucket_of(problem, *rounding) == problem ? &*rounding : nullptr;
  if (const auto plans = obtain(problem, {.goal = Goal::quick, .rounding = as_bucket})) {
    offer(plans->own(), usable, selection);
    selection.tuned = plans->tuned(Role::own);
  }
}

}  // namespace hotplan::impl
