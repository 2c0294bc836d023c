#include "planner/plan_store.hpp"

#include <algorithm>
#include <utility>

#include "core/log.hpp"

namespace hotplan::impl {
namespace {

/// After this many failures of a better candidate, the next one's plan is kept.
constexpr int kAttempts = 3;
/// A cache smaller than this is meant to evict, so its evictions are no sign of trouble.
constexpr std::size_t kLeastWatchedCapacity = 64;

bool satisfies(const Plans& plans, const BuildOrder& order) {
  const auto beats = [&](const PlanPtr& plan) { return plan && plan->grade() < *order.to_beat; };
  switch (order.goal) {
    case Goal::quick:
      return plans.own() != nullptr;
    case Goal::cover:
      return order.to_beat ? beats(plans.cover()) : plans.cover_known();
    default:
      return plans.settled() || (order.to_beat && beats(plans.own()));
  }
}

}  // namespace

/// The right to build for one key. Those who wait for it find the plan in the cache afterwards, or
/// try for themselves if the build failed.
class PlanStore::BuildGuard {
 public:
  BuildGuard(PlanStore& store, std::uint64_t hash, bool exclusive) : store_(store), hash_(hash) {
    std::unique_lock lock(store.mutex_);
    store.build_ended_.wait(
        lock, [&] { return !exclusive || std::ranges::count(store.building_, hash) == 0; });
    store.building_.push_back(hash);
  }
  BuildGuard(const BuildGuard&) = delete;
  BuildGuard& operator=(const BuildGuard&) = delete;
  ~BuildGuard() {
    const std::scoped_lock lock(store_.mutex_);
    store_.building_.erase(std::ranges::find(store_.building_, hash_));
    store_.build_ended_.notify_all();
  }

 private:
  PlanStore& store_;
  std::uint64_t hash_;
};

bool PlanStore::worth_retrying(std::uint64_t hash) {
  const std::scoped_lock lock(mutex_);
  Failures& failures = failures_[hash % failures_.size()];
  // Problems with the same index share one count. If each reset it, two could retry for ever.
  if (failures.hash != hash && failures.count >= kAttempts) failures.count = 0;
  failures.hash = hash;
  failures.count = std::min(failures.count + 1, kAttempts);
  return failures.count < kAttempts;
}

Plans PlanStore::keep(const Problem& problem, KeyView key, const Plans& plans,
                      Admission admission) {
  const Plans kept = cache_.store(key, plans, admission);
  try {
    if (kept.cover() && kept.cover()->candidate().reach == Reach::family) {
      families_.add_agnostic(Key::family(problem).view(), key, kept.cover()->grade());
    }
    const std::size_t capacity = cache_.capacity();
    if (capacity >= kLeastWatchedCapacity && cache_.counts().evictions / 4 > capacity &&
        !warned_of_thrashing_.exchange(true)) {
      log(LogLevel::warning, "the plan cache keeps evicting; its capacity of {} may be too small",
          capacity);
    }
  } catch (...) {
    if (admission == Admission::pinned) cache_.unpin(key);
    throw;
  }
  return kept.own() || kept.cover_known() || admission == Admission::sparing_covers ? kept : plans;
}

std::optional<Plans> PlanStore::acquire(const Problem& problem, const BuildOrder& order,
                                        Admission admission) {
  const Key key = Key::exact(problem);
  const bool pin = admission == Admission::pinned;
  // A caller that wants a quick plan must not wait for the worker's slow one.
  const BuildGuard guard(*this, key.view().hash + (order.goal == Goal::best ? 1 : 0), true);
  const bool coarse = !pin && order.rounding != nullptr &&
                      std::ranges::any_of(*order.rounding, &SizeRounding::coarse);
  if (Plans held = cache_.peek(key.view()); satisfies(held, order)) {
    if (coarse) return held;
    const bool changed = held.keep_for_saving(order.rounding);
    return pin || changed ? keep(problem, key.view(), held, admission) : held;
  }
  if (frozen_) return std::nullopt;
  Built built = builder_.build(problem, order);
  while (built.provisional && worth_retrying(key.view().hash)) {
    if (!pin && !order.to_beat) return built.plans;
    built = builder_.build(problem, order);
  }
  if (order.to_beat && !built.plans.own()) {
    // No candidate has a better grade, so the entry's plan is the best there is.
    Plans held = cache_.peek(key.view());
    if (order.goal != Goal::best || !held.own()) return built.plans;
    held.settle();
    built.plans = held;
  }
  if (!coarse) built.plans.keep_for_saving(order.rounding);
  return keep(problem, key.view(), built.plans, admission);
}

std::optional<Plans> PlanStore::build_uncached(const Problem& problem, const BuildOrder& order) {
  const BuildGuard guard(*this, 0, false);
  if (frozen_) return std::nullopt;
  BuildOrder uncached = order;
  uncached.afresh = true;
  return builder_.build(problem, uncached).plans;
}

bool PlanStore::full() const {
  const PlanCache::Counts counts = cache_.counts();
  const std::size_t capacity = cache_.capacity();
  return capacity >= kLeastWatchedCapacity && counts.entries - counts.pinned >= capacity;
}

void PlanStore::unless_frozen(const std::function<void()>& work) {
  const BuildGuard guard(*this, 0, false);
  if (!frozen_) work();
}

void PlanStore::follow(const Problem& problem, const EntryPtr& decision) {
  const Key key = Key::exact(problem);
  PlanPtr plan = cache_.peek(key.view()).as(decision->role);
  if (!plan || (!decision->tuned && decision->candidate.grade >= plan->grade())) return;
  unless_frozen([&] {
    if (!plan->candidate().same_as(decision->candidate)) {
      plan = builder_.restore(problem, decision, {.preload = true});
    }
    if (plan)
      cache_.replace(key.view(), {decision->role, plan, decision->settled, decision->tuned});
  });
}

void PlanStore::freeze() {
  std::unique_lock lock(mutex_);
  frozen_ = true;
  // A guard that is taken later sees frozen_ and builds nothing, so it need not be waited for.
  std::vector<std::uint64_t> under_way = building_;
  build_ended_.wait(lock, [&] {
    std::erase_if(under_way, [&](auto hash) { return std::ranges::count(building_, hash) == 0; });
    return under_way.empty();
  });
}

}  // namespace hotplan::impl
