// The order in which candidate plans are timed, and the comparison of their times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/launcher.hpp"
#include "runtime/stopwatch.hpp"

namespace hotplan::impl {

struct Measurement {
  PlanPtr plan;
  double seconds = 0;  ///< The median. 0 if it had too few trials.
  bool beats_default = false;
};

/// In each round every plan has one trial, and the order rotates so that none always follows
/// another. Safe across threads and streams. Inside a DeviceScope.
class TrialSchedule {
 public:
  struct Trial {
    Trial(Device& device, std::size_t index) : watch(device), plan_index(index) {}

    Stopwatch watch;
    std::size_t plan_index;
    /// The factor from the measured time to that of one call. 0 if the trial does not count.
    double weight = 0;
  };

  /// The first plan is the default.
  TrialSchedule(Device& device, std::vector<PlanPtr> plans);

  /// The next trial, to be given to end(). Null if none is left, or if its plan cannot take the
  /// call: it needs more workspace than is usable, or does not accept `covered`.
  Trial* begin(const UsableWorkspace& usable, const Problem* covered);
  const PlanPtr& plan_of(const Trial& trial) const { return plans_[trial.plan_index].plan; }
  /// `weight` is 0 unless the watch was started and stopped.
  void end(Trial& trial, double weight);
  /// In place of end(), for a launch that did not go through. The trial is repeated after the
  /// others, unless its plan has failed too often and is excluded.
  void postpone(Trial& trial);
  /// The trial's plan gets no further trial, and cannot win.
  void exclude(const Trial& trial);
  /// Plans far slower than the default get no more trials. Call it only when every trial so far has
  /// ended on the device.
  void drop_slow_plans();

  bool all_run() const;
  /// Whether all trials have run and the timer of the last one has stopped. Timers on other streams
  /// may still run.
  bool seems_timed() const;
  /// In the plans' order. Empty while a trial is left or a timer is running.
  std::optional<std::vector<Measurement>> measurements() const;

 private:
  struct TimedPlan {
    PlanPtr plan;
    int skips = 0;
    int failures = 0;
    bool dropped = false;
    bool excluded = false;
  };

  /// Ascending, and without the first, which loads the kernel and allocates its workspace.
  std::vector<double> samples_of(std::size_t plan_index) const;

  mutable std::mutex mutex_;
  std::vector<TimedPlan> plans_;
  std::deque<Trial> trials_;
  std::vector<Trial*> order_;  // A postponed trial is in it once more.
  std::size_t begun_ = 0;
  std::size_t under_way_ = 0;
  const Trial* last_timed_ = nullptr;
};

}  // namespace hotplan::impl
