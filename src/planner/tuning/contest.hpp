// Plans that take turns on calls, and the verdict on their times.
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

struct Standing {
  PlanPtr plan;
  double seconds = 0;  ///< The median. 0 if it had too few turns.
  bool beats_default = false;
};

/// In each round every plan has one turn, and the order rotates so that none always follows
/// another. Safe across threads and streams. Inside a DeviceScope.
class Contest {
 public:
  struct Lap {
    Lap(Device& device, std::size_t whose) : watch(device), contender(whose) {}

    Stopwatch watch;
    std::size_t contender;
    double weight = 0;  ///< Turns its time into that of one reference call. 0 if it does not count.
  };

  /// The first plan is the default.
  Contest(Device& device, std::vector<PlanPtr> plans);

  /// The next turn, to be given to end(). Null if none is left, or if its plan cannot take the
  /// call: it does not fit the room, or does not accept `covered`.
  Lap* begin(const Room& room, const Problem* covered);
  const PlanPtr& plan_of(const Lap& lap) const { return contenders_[lap.contender].plan; }
  /// `weight` is 0 unless the watch was started and stopped.
  void end(Lap& lap, double weight);
  /// The plan of this turn gets no other, and cannot win.
  void disqualify(const Lap& lap);
  /// Only when every turn so far has ended on the device. Plans that are far behind get no more.
  void drop_the_hopeless();

  bool over() const;
  /// Whether it is over and, by a quick look at one timer, the device has caught up.
  bool seems_timed() const;
  /// In the plans' order. Empty while a turn is left or a timer is running.
  std::optional<std::vector<Standing>> standings() const;

 private:
  struct Contender {
    PlanPtr plan;
    int passed_over = 0;
    bool retired = false;
    bool disqualified = false;
  };

  /// Ascending, and without the first, which loads the kernel and allocates its workspace.
  std::vector<double> samples_of(std::size_t contender) const;

  mutable std::mutex mutex_;
  std::vector<Contender> contenders_;
  std::deque<Lap> laps_;
  std::size_t begun_ = 0;
  std::size_t under_way_ = 0;
  const Lap* last_timed_ = nullptr;
};

}  // namespace hotplan::impl
