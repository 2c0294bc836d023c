// Runs plans on seeded scratch operands and a stream of its own, where no caller can be disturbed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "planner/counters.hpp"
#include "planner/tuning/contest.hpp"
#include "runtime/plan.hpp"
#include "sample/sample_data.hpp"

namespace hotplan::impl {

/// Inside a DeviceScope.
class Rig {
 public:
  /// What the operands take, on the device and again on the host.
  static std::uint64_t bytes_for(const Problem& problem);

  Rig(const NamedDevice& device, const Problem& problem, std::uint64_t workspace_bytes);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  /// What is wrong with two results; empty if nothing is.
  struct Faults {
    std::string own;
    std::string of_first;  ///< If there is one, the next plan that passes is the first.
  };

  /// Beside a sample of the reference, the plan and the first one that passed are both checked
  /// wherever they differ most.
  Faults faults_of(const Plan& plan);
  /// Gives every turn of the contest, and waits for them.
  void race(Contest& contest, const Plan& default_plan, Counter& trials);

 private:
  void launch(const Plan& plan) const;
  int launches_per_turn(const Plan& plan) const;

  Device& device_;
  DeviceStream stream_;
  SampleData sample_;
  DeviceBuffer workspace_;
  Baseline baseline_;
};

}  // namespace hotplan::impl
