// Runs plans on seeded scratch operands and a stream of its own, where no caller can be disturbed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "planner/counters.hpp"
#include "planner/tuning/trial_schedule.hpp"
#include "runtime/plan.hpp"
#include "sample/sample_data.hpp"

namespace hotplan::impl {

/// Inside a DeviceScope.
class ScratchRunner {
 public:
  /// What the operands take, on the device and again on the host.
  static std::uint64_t bytes_for(const Problem& problem);

  ScratchRunner(const NamedDevice& device, const Problem& problem, std::uint64_t workspace_bytes);
  ScratchRunner(const ScratchRunner&) = delete;
  ScratchRunner& operator=(const ScratchRunner&) = delete;
  ~ScratchRunner();

  /// What is wrong with two results; empty if nothing is.
  struct Faults {
    std::string own;
    /// Of the baseline, which is the first plan that passed. The next to pass then replaces it.
    std::string of_baseline;
  };

  /// Checks a sample of the plan's output against the reference. Where the plan and the baseline
  /// differ most, it checks both.
  Faults faults_of(const Plan& plan);
  /// Runs every trial of the schedule, and waits for them.
  void run_trials(TrialSchedule& schedule, const Plan& default_plan, Counter& trials);

 private:
  void launch(const Plan& plan) const;
  int launches_per_trial(const Plan& plan) const;

  Device& device_;
  DeviceStream stream_;
  SampleData sample_;
  DeviceBuffer workspace_;
  Baseline baseline_;
};

}  // namespace hotplan::impl
