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

  /// What is wrong with the plan's result; empty if nothing is. Beside a sample of the reference,
  /// it is checked wherever it differs most from the first plan that passed.
  std::string fault_of(const Plan& plan);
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
