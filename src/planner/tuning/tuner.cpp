#include "planner/tuning/tuner.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "core/log.hpp"
#include "core/op.hpp"

namespace hotplan::impl {
namespace {

using Clock = std::chrono::steady_clock;

/// The most targets of each role that are tuned at a time, since each holds plans and timers.
constexpr std::size_t kMostUnderWay = 256;
/// A target that has had no call for this long gives way to a new one.
constexpr std::chrono::seconds kStale{10};

bool overwrites_an_input(const Problem& problem) {
  for (int slot = 0; slot < problem.schema->operand_count(); ++slot) {
    if (problem.has(slot) && (problem.operands[slot].alias != kNoSlot || problem.updates(slot)))
      return true;
  }
  return false;
}

}  // namespace

struct Tuner::Incremental {
  Incremental(const TuningServices& services, const TuningTarget& target, KeyView view,
              const PlanPtr& current)
      : key(view),
        role(target.role()),
        flops(target.problem.op->flops(target.problem)),
        job(services, target, current) {}

  StoredKey key;
  Role role;
  double flops;
  Clock::time_point last_call = Clock::now();  // under the tuner's mutex
  std::atomic<TrialSchedule*> schedule{nullptr};
  std::atomic<bool> finish_queued{false};
  std::mutex mutex;  // for the rest
  TuningJob job;
  std::optional<TrialSchedule> storage;
  std::uint64_t workspace_bytes = 0;
  bool checked = false;
  bool finished = false;
};

bool Tuner::decided(KeyView key, Role role) const {
  const EntryPtr entry = services_.decisions.find(key, role);
  return (entry && entry->tuned) || services_.store.cache().peek(key).tuned(role);
}

PlanPtr Tuner::tune_now(const TuningTarget& target, const PlanPtr& current,
                        const TuningLimits& limits) {
  const Key key = Key::exact(target.problem);
  const std::scoped_lock lock(scratch_mutex_);
  if (!decided(key.view(), target.role())) {
    services_.store.unless_frozen(
        [&] { TuningJob(services_, target, current).tune_on_scratch(limits); });
  }
  const PlanPtr plan = services_.store.cache().peek(key.view()).as(target.role());
  return plan ? plan : current;
}

Tuner::IncrementalPtr Tuner::tuning_for(const TuningTarget& target, KeyView key,
                                        const PlanPtr& current, bool& made) {
  IncrementalPtr evicted;  // Its plans die after the lock is gone.
  const std::scoped_lock lock(mutex_);
  auto& tunings = under_way_[static_cast<std::size_t>(target.role())];
  if (const auto found = tunings.find(key); found != tunings.end()) {
    found->second->last_call = Clock::now();
    return found->second;
  }
  if (decided(key, target.role())) return nullptr;
  if (tunings.size() >= kMostUnderWay) {
    // Not always the oldest: more problems than places would then evict one another for ever.
    const auto oldest = std::ranges::min_element(
        tunings, {}, [](const auto& one) { return one.second->last_call; });
    if (Clock::now() - oldest->second->last_call < kStale) return nullptr;
    evicted = oldest->second;
    tunings.erase(oldest);
  }
  auto tuning = std::make_shared<Incremental>(services_, target, key, current);
  tunings.emplace(tuning->key.view(), tuning);
  made = true;
  return tuning;
}

void Tuner::remove(const IncrementalPtr& tuning) {
  const std::scoped_lock lock(mutex_);
  auto& tunings = under_way_[static_cast<std::size_t>(tuning->role)];
  if (const auto found = tunings.find(tuning->key.view());
      found != tunings.end() && found->second == tuning) {
    tunings.erase(found);
  }
}

void Tuner::check_candidates(const IncrementalPtr& tuning, const TuningLimits& limits) {
  const DeviceScope scope(services_.providers.device(), "hotplan tune");
  const std::scoped_lock lock(scratch_mutex_, tuning->mutex);
  if (std::exchange(tuning->checked, true)) return;
  try {
    services_.store.unless_frozen([&] {
      std::vector<PlanPtr> plans = tuning->job.check_candidates(limits);
      if (plans.empty()) return;
      tuning->workspace_bytes =
          std::ranges::max(plans, {}, &Plan::workspace_bytes)->workspace_bytes();
      tuning->schedule = &tuning->storage.emplace(services_.providers.device(), std::move(plans));
    });
  } catch (...) {
    remove(tuning);
    throw;
  }
  if (tuning->schedule == nullptr) remove(tuning);
}

std::uint64_t Tuner::prepare_candidates(const TuningTarget& target, const PlanPtr& current,
                                        const TuningLimits& limits) {
  bool made = false;
  const IncrementalPtr tuning =
      tuning_for(target, Key::exact(target.problem).view(), current, made);
  if (!tuning) return 0;
  check_candidates(tuning, limits);
  return tuning->workspace_bytes;
}

void Tuner::finish(const IncrementalPtr& tuning) {
  const TrialSchedule* const schedule = tuning->schedule;
  if (schedule == nullptr) return;
  const DeviceScope scope(services_.providers.device(), "hotplan tune");
  const std::scoped_lock lock(tuning->mutex);
  if (tuning->finished) return;
  const auto measurements = schedule->measurements();
  if (!measurements) {
    tuning->finish_queued = false;
    return;
  }
  tuning->finished = true;
  services_.store.unless_frozen([&] {
    if (!decided(tuning->key.view(), tuning->role)) tuning->job.finish(*measurements);
  });
  remove(tuning);
}

void Tuner::finish_all() {
  std::vector<IncrementalPtr> all;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& tunings : under_way_) {
      for (const auto& [key, tuning] : tunings) all.push_back(tuning);
    }
  }
  for (const IncrementalPtr& tuning : all) finish(tuning);
}

void Tuner::clear() {
  decltype(under_way_) dropped;
  const std::scoped_lock lock(mutex_);
  dropped.swap(under_way_);
}

bool Tuner::run_trial(Incremental& tuning, TrialSchedule& schedule, TrialSchedule::Trial& trial,
                      const Launch& launch, const UsableWorkspace& usable) {
  bool began = false;
  bool launched = false;
  try {
    trial.watch.start(launch.stream);
    began = true;
    launcher_.launch(*schedule.plan_of(trial), launch, usable);
    launched = true;
    trial.watch.stop(launch.stream);
  } catch (const NoWorkspace&) {
    schedule.postpone(trial);
    return false;
  } catch (const LaunchDeclined&) {
    schedule.postpone(trial);
    return false;
  } catch (const std::exception& error) {
    schedule.postpone(trial);
    // Its first kernels may have run, and another plan would then start from their results.
    if (began && !launched && overwrites_an_input(launch.problem)) throw;
    log(LogLevel::warning, "a trial failed: {}", error.what());
    return launched;
  }
  // A bucket's calls differ in size, so each is scaled to the bucket's.
  const double flops = launch.problem.op->flops(launch.problem);
  schedule.end(trial, flops > 0 && tuning.flops > 0 ? tuning.flops / flops : 1);
  services_.counters.trials.add();
  return true;
}

bool Tuner::try_trial(const TuningTarget& target, const PlanPtr& current,
                      const TuningLimits& limits, const Launch& launch,
                      const UsableWorkspace& usable) {
  bool made = false;
  const IncrementalPtr tuning =
      tuning_for(target, Key::exact(target.problem).view(), current, made);
  if (!tuning) return false;
  if (made &&
      !launcher_.worker().submit([this, tuning, limits] { check_candidates(tuning, limits); })) {
    remove(tuning);
  }
  TrialSchedule* const schedule = tuning->schedule;
  if (schedule == nullptr) return false;
  if (TrialSchedule::Trial* const trial =
          schedule->begin(usable, target.rounding ? &launch.problem : nullptr)) {
    return run_trial(*tuning, *schedule, *trial, launch, usable);
  }
  if (!tuning->finish_queued && schedule->seems_timed() && !tuning->finish_queued.exchange(true) &&
      !launcher_.worker().submit([this, tuning] { finish(tuning); })) {
    tuning->finish_queued = false;
  }
  return false;
}

}  // namespace hotplan::impl
