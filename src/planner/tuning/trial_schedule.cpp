#include "planner/tuning/trial_schedule.hpp"

#include <algorithm>

namespace hotplan::impl {
namespace {

constexpr std::size_t kRounds = 8;
constexpr std::size_t kLeastSamples = 5;
/// A plan that cannot take this many calls in a row loses its remaining trials.
constexpr int kMostSkips = 16;
/// A plan whose launches fail this often would fail callers too, if it won.
constexpr int kMostFailures = 3;
constexpr double kMargin = 0.02;
constexpr double kFarSlower = 1.5;

double median(const std::vector<double>& ascending) { return ascending[ascending.size() / 2]; }

/// The medians must differ by the margin, and the ranges must not overlap, leaving out one outlier
/// on each side.
bool clearly_faster(const std::vector<double>& one, const std::vector<double>& other) {
  return one.size() >= kLeastSamples && other.size() >= kLeastSamples &&
         median(one) < (1 - kMargin) * median(other) && one.end()[-2] < other[1];
}

}  // namespace

TrialSchedule::TrialSchedule(Device& device, std::vector<PlanPtr> plans) {
  for (PlanPtr& plan : plans) plans_.push_back({std::move(plan)});
  for (std::size_t round = 0; round < kRounds; ++round) {
    for (std::size_t turn = 0; turn < plans_.size(); ++turn) {
      trials_.emplace_back(device, (round + turn) % plans_.size());
    }
  }
  order_.reserve(trials_.size() + (kMostFailures * plans_.size()));
  for (Trial& trial : trials_) order_.push_back(&trial);
}

TrialSchedule::Trial* TrialSchedule::begin(const UsableWorkspace& usable, const Problem* covered) {
  const std::scoped_lock lock(mutex_);
  while (begun_ < order_.size() && plans_[order_[begun_]->plan_index].dropped) ++begun_;
  if (begun_ == order_.size()) return nullptr;
  TimedPlan& timed = plans_[order_[begun_]->plan_index];
  if (!usable.fits(*timed.plan) || (covered != nullptr && !timed.plan->accepts(*covered))) {
    timed.dropped = ++timed.skips >= kMostSkips;
    return nullptr;
  }
  timed.skips = 0;
  ++under_way_;
  return order_[begun_++];
}

void TrialSchedule::end(Trial& trial, double weight) {
  const std::scoped_lock lock(mutex_);
  --under_way_;
  trial.weight = weight;
  if (weight > 0) last_timed_ = &trial;
}

void TrialSchedule::postpone(Trial& trial) {
  const std::scoped_lock lock(mutex_);
  --under_way_;
  TimedPlan& timed = plans_[trial.plan_index];
  if (++timed.failures < kMostFailures) {
    order_.push_back(&trial);
  } else {
    timed.dropped = timed.excluded = true;
  }
}

void TrialSchedule::exclude(const Trial& trial) {
  const std::scoped_lock lock(mutex_);
  plans_[trial.plan_index].dropped = plans_[trial.plan_index].excluded = true;
}

std::vector<double> TrialSchedule::samples_of(std::size_t plan_index) const {
  std::vector<double> samples;
  if (plans_[plan_index].excluded) return samples;
  for (const Trial& trial : trials_) {
    if (trial.plan_index == plan_index && trial.weight > 0) {
      samples.push_back(trial.watch.seconds() * trial.weight);
    }
  }
  if (!samples.empty()) samples.erase(samples.begin());
  std::ranges::sort(samples);
  return samples;
}

void TrialSchedule::drop_slow_plans() {
  const std::scoped_lock lock(mutex_);
  if (begun_ < 3 * plans_.size() || begun_ % plans_.size() != 0) return;
  const std::vector<double> defaults = samples_of(0);
  for (std::size_t other = 1; !defaults.empty() && other < plans_.size(); ++other) {
    const std::vector<double> samples = samples_of(other);
    plans_[other].dropped |= !samples.empty() && samples.front() > kFarSlower * median(defaults);
  }
}

bool TrialSchedule::all_run() const {
  const std::scoped_lock lock(mutex_);
  return begun_ == order_.size() && under_way_ == 0;
}

bool TrialSchedule::seems_timed() const {
  return all_run() && (last_timed_ == nullptr || last_timed_->watch.stopped());
}

std::optional<std::vector<Measurement>> TrialSchedule::measurements() const {
  const auto running = [](const Trial& trial) {
    return trial.weight > 0 && !trial.watch.stopped();
  };
  // Nothing changes once all trials have run, so calls need not wait for the timers to be read.
  if (!all_run() || std::ranges::any_of(trials_, running)) return std::nullopt;
  const std::vector<double> defaults = samples_of(0);
  std::vector<Measurement> measurements;
  for (std::size_t plan_index = 0; plan_index < plans_.size(); ++plan_index) {
    const std::vector<double> samples = samples_of(plan_index);
    measurements.push_back({plans_[plan_index].plan, samples.empty() ? 0 : median(samples),
                            clearly_faster(samples, defaults)});
  }
  return measurements;
}

}  // namespace hotplan::impl
