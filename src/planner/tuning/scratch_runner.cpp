#include "planner/tuning/scratch_runner.hpp"

#include <algorithm>

#include "core/log.hpp"

namespace hotplan::impl {

std::uint64_t ScratchRunner::bytes_for(const Problem& problem) {
  std::uint64_t bytes = 0;
  for (const Layout& layout : problem.operands) {
    if (present(layout) && layout.alias == kNoSlot) bytes += byte_range(layout).bytes();
  }
  return bytes;
}

ScratchRunner::ScratchRunner(const NamedDevice& device, const Problem& problem,
                             std::uint64_t workspace_bytes)
    : device_(*device.device),
      stream_(device_),
      sample_(device, problem, 1, Placement::as_allocated, stream_.get()),
      workspace_(device_, std::max<std::uint64_t>(workspace_bytes, 1)) {}

ScratchRunner::~ScratchRunner() {
  try {
    device_.synchronize(stream_.get());
  } catch (const std::exception& error) {
    log(LogLevel::warning, "could not wait for a trial: {}", error.what());
  }
}

void ScratchRunner::launch(const Plan& plan) const {
  plan.run({sample_.problem(), sample_.buffers(), sample_.scalars(), stream_.get()},
           plan.workspace_bytes() == 0 ? nullptr : workspace_.data());
}

ScratchRunner::Faults ScratchRunner::faults_of(const Plan& plan) {
  const CheckResult result = sample_.check(
      [&] { launch(plan); }, detail::pack(CallOptions{.stream = stream_.get()}), &baseline_);
  Faults faults{result.failure, baseline_.result.failure};
  if (!faults.of_baseline.empty()) baseline_ = {};
  return faults;
}

/// Enough that the clock's resolution and the cost of reading it vanish.
int ScratchRunner::launches_per_trial(const Plan& plan) const {
  constexpr double kLeastSeconds = 200e-6;
  constexpr int kMostLaunches = 256;
  launch(plan);
  int launches = 1;
  for (; launches < kMostLaunches; launches *= 2) {
    Stopwatch watch(device_);
    watch.start(stream_.get());
    for (int count = 0; count < launches; ++count) launch(plan);
    watch.stop(stream_.get());
    device_.synchronize(stream_.get());
    if (watch.seconds() >= kLeastSeconds) break;
  }
  return launches;
}

void ScratchRunner::run_trials(TrialSchedule& schedule, const Plan& default_plan, Counter& trials) {
  const int launches = launches_per_trial(default_plan);
  while (TrialSchedule::Trial* const trial = schedule.begin(UsableWorkspace({}), nullptr)) {
    const Plan& plan = *schedule.plan_of(*trial);
    double weight = 1.0 / launches;
    try {
      // Untimed, so that the GPU has work while the host enqueues the rest.
      if (device_.asynchronous()) launch(plan);
      trial->watch.start(stream_.get());
      for (int count = 0; count < launches; ++count) launch(plan);
      trial->watch.stop(stream_.get());
      trials.add();
    } catch (const Error& error) {
      log(LogLevel::warning, "a trial failed: {}", error.what());
      schedule.exclude(*trial);
      weight = 0;
    }
    schedule.end(*trial, weight);
    device_.synchronize(stream_.get());
    schedule.drop_slow_plans();
  }
}

}  // namespace hotplan::impl
