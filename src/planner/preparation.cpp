#include "planner/preparation.hpp"

#include <bit>
#include <set>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/line.hpp"
#include "core/log.hpp"
#include "planner/bucket_list.hpp"
#include "planner/selector.hpp"

namespace hotplan::impl {
namespace {

bool is_shape_agnostic(const PlanPtr& plan) { return plan->candidate().reach == Reach::family; }

/// Plans an envelope's targets into one Preparation.
class Pass {
 public:
  Pass(PlanStore& store, const Decisions& decisions, const PrepareTuning& tuning,
       Preparation& preparation, const UsableWorkspace& usable, bool cached,
       Determinism determinism)
      : store_(store),
        decisions_(decisions),
        tuning_(tuning),
        preparation_(preparation),
        usable_(usable),
        cached_(cached),
        determinism_(determinism) {}

  void plan(const Envelope& envelope, std::size_t budget) {
    plan(list_buckets(envelope, budget, determinism_.fixed_rounding(*envelope.base.schema)),
         to_line(envelope));
  }

  void plan(const BucketList& list, std::string_view subject) {
    if (determinism_.adapts()) {
      plan_adaptive(list, subject);
    } else {
      plan_fixed(list, subject);
    }
  }

  bool outgrew_workspace() const { return outgrew_workspace_; }

 private:
  void warn_if_partial(std::string_view subject, bool complete, std::string_view why_not) const {
    if (complete && !refused_by_freeze_) return;
    log(LogLevel::warning, "only a part of {} is prepared: {}", subject,
        refused_by_freeze_ ? "the context is frozen" : why_not);
  }

  /// Builds for each target what a call would, so that preparing changes no call's plan.
  void plan_fixed(const BucketList& list, std::string_view subject) {
    for (const Target& target : list.targets) {
      const bool decided = target.alone && decisions_.has_own(Key::exact(target.member).view());
      if (decided || !plan_bucket(target)) obtain(target.member, Goal::quick);
    }
    warn_if_partial(subject, list.complete,
                    "a deterministic context cannot coarsen to fit prepare_budget");
  }

  void plan_adaptive(const BucketList& list, std::string_view subject) {
    const std::size_t plans_before = plans_.size();
    for (const Target& target : list.targets) {
      if (const auto bucket = plan_bucket(target); bucket && target.rounding) {
        if (cached_) declare(Key::family(*bucket).view(), *target.rounding);
      } else {
        obtain(target.member, Goal::best);
      }
    }
    // Nothing can cover here, so each call will be a miss. At least load a kernel for them.
    if (plans_.size() == plans_before && !list.targets.empty()) {
      obtain(list.targets.back().member, Goal::quick);
    }
    const bool dispatches = list.crowded && prepare_dispatch(list);
    if (list.crowded && !dispatches && !refused_by_freeze_ &&
        std::ranges::none_of(plans_, is_shape_agnostic)) {
      reject(subject,
             "even the coarsest buckets take more plans than prepare_budget allows, and no "
             "shape-agnostic plan can serve the rest");
    }
    warn_if_partial(subject, list.complete || dispatches,
                    "even its coarsest buckets pass prepare_budget");
  }

  /// For the problems that the list leaves out. Returns whether there is a dispatch plan for them.
  bool prepare_dispatch(const BucketList& list) {
    if (list.targets.empty()) return false;
    const Problem& example = list.targets.front().member;
    // The lease also keeps the dispatch plan through clear().
    if (cached_) {
      preparation_.leases.push_back(store_.kinds().declare_crowded(example, list.varying_sizes));
    }
    const PlanPtr dispatch = store_.kinds().dispatch(example, !store_.frozen());
    if (!dispatch) return false;
    count_workspace(*dispatch);
    return true;
  }

  /// Returns the target's bucket. If it has none, nothing is planned.
  std::optional<Problem> plan_bucket(const Target& target) {
    if (!target.rounding) return std::nullopt;
    std::optional<Problem> bucket = bucket_of(target.member, *target.rounding);
    if (!bucket) return std::nullopt;
    const PlanPtr cover = obtain(*bucket, Goal::cover, &*target.rounding);
    if (target.alone && !(cover && cover->accepts(target.member))) {
      obtain(target.member, Goal::quick);
    }
    return bucket;
  }

  void declare(KeyView family, const Rounding& rounding) {
    const std::pair declaration{family.hash, rounding};
    if (std::ranges::count(declared_, declaration) != 0) return;
    declared_.push_back(declaration);
    preparation_.leases.push_back(store_.families().declare(family, rounding));
  }

  PlanPtr obtain(const Problem& problem, Goal goal, const Rounding* rounding = nullptr) {
    stop_if_interrupted("prepare");
    std::vector<PlanPtr>& agnostic = agnostic_[words_of(Key::family(problem))];
    const BuildOrder order{
        .goal = goal, .preload = true, .reusable = agnostic, .rounding = rounding};
    // Made first, so that no pin is left without its record.
    StoredKey key(Key::exact(problem).view());
    preparation_.pinned.reserve(std::bit_ceil(preparation_.pinned.size() + 1));
    std::optional<Plans> plans = cached_ ? store_.acquire(problem, order, Admission::pinned)
                                         : store_.build_uncached(problem, order);
    if (!plans) {
      refused_by_freeze_ = true;
      return nullptr;
    }
    if (cached_) preparation_.pinned.push_back(std::move(key));
    if (tuning_)
      tune({problem, rounding != nullptr ? std::optional(*rounding) : std::nullopt}, *plans);
    for (const PlanPtr& plan : {plans->own(), plans->cover()}) {
      if (!plan || !plans_.insert(plan).second) continue;
      preparation_.plan_count += cached_ ? 1 : 0;
      count_workspace(*plan);
      // A deterministic bucket's plan must not depend on what else was prepared.
      if (is_shape_agnostic(plan) && determinism_.adapts()) agnostic.push_back(plan);
    }
    return plans->cover();
  }

  void tune(const TuningTarget& subject, Plans& plans) {
    const PlanPtr& current = plans.as(subject.role());
    if (!current || plans.tuned(subject.role())) return;
    if (tuning_(subject, current, preparation_.aligned_workspace_bytes) != current) {
      plans = store_.cache().peek(Key::exact(subject.problem).view());
    }
  }

  void count_workspace(const Plan& plan) {
    std::uint64_t& bytes = preparation_.aligned_workspace_bytes;
    if (usable_.fits(plan)) bytes = std::max(bytes, plan.workspace_bytes());
    outgrew_workspace_ |= !usable_.fits(plan);
  }

  PlanStore& store_;
  const Decisions& decisions_;
  const PrepareTuning& tuning_;
  Preparation& preparation_;
  const UsableWorkspace& usable_;
  bool cached_;
  Determinism determinism_;
  bool outgrew_workspace_ = false;
  bool refused_by_freeze_ = false;
  std::set<PlanPtr> plans_;
  std::map<KeyWords, std::vector<PlanPtr>> agnostic_;  // by family
  std::vector<std::pair<std::uint64_t, Rounding>> declared_;
};

}  // namespace

Preparation::~Preparation() {
  const std::shared_ptr<PlanCache> alive = birthplace.inherited() ? nullptr : cache.lock();
  if (!alive) return;
  try {
    for (const StoredKey& key : pinned) alive->unpin(key.view());
  } catch (const std::exception& error) {
    log(LogLevel::warning, "prepared plans stay pinned: {}", error.what());
  }
}

std::shared_ptr<const Preparation> Preparer::prepare(std::span<const BucketList> lists,
                                                     const std::shared_ptr<PlanCache>& cache,
                                                     const PrepareTuning& tuning) {
  auto preparation = std::make_shared<Preparation>(cache);
  const UsableWorkspace usable({});
  Pass pass(store_, decisions_, tuning, *preparation, usable, cache != nullptr, determinism_);
  for (const BucketList& list : lists) pass.plan(list, "a graph");
  return preparation;
}

std::shared_ptr<const Preparation> Preparer::prepare(Envelope envelope, const Workspace& workspace,
                                                     const std::shared_ptr<PlanCache>& cache,
                                                     const PrepareTuning& tuning) {
  const UsableWorkspace usable(workspace);
  const std::string identity = fmt::format("{} {}", to_line(envelope), usable.bytes);
  if (cache && !tuning) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = alive_.find(identity); found != alive_.end()) {
      if (auto same = found->second.lock()) return same;
    }
  }
  auto preparation = std::make_shared<Preparation>(cache);
  Pass pass(store_, decisions_, tuning, *preparation, usable, cache != nullptr, determinism_);
  pass.plan(envelope, budget_);
  if (pass.outgrew_workspace()) {
    limit_to(workspace, envelope.base);
    pass.plan(envelope, budget_);
  }
  if (cache) {
    const std::scoped_lock lock(mutex_);
    // Only once the map has doubled, so that the sweeps take linear time in all.
    if (alive_.size() >= 2 * alive_at_last_sweep_) {
      std::erase_if(alive_, [](const auto& entry) { return entry.second.expired(); });
      alive_at_last_sweep_ = alive_.size();
    }
    alive_[identity] = preparation;
  }
  return preparation;
}

}  // namespace hotplan::impl
