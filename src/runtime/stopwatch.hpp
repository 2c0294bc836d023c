#pragma once

#include <chrono>
#include <optional>

#include "runtime/device.hpp"

namespace hotplan::impl {

/// Times the work between two points of a stream, once, and never waits. Inside a DeviceScope.
class Stopwatch {
 public:
  explicit Stopwatch(Device& device) : device_(device) {
    if (device.asynchronous()) events_.emplace(device);
  }

  void start(void* stream) {
    if (events_) return device_.record_event(events_->start.get(), stream);
    started_ = Clock::now();
  }
  void stop(void* stream) {
    if (events_) return device_.record_event(events_->stop.get(), stream);
    elapsed_ = Clock::now() - started_;
  }

  /// After stop(): whether the device has got there.
  bool stopped() const { return !events_ || device_.event_done(events_->stop.get()); }
  double seconds() const {
    return events_ ? device_.seconds_between(events_->start.get(), events_->stop.get())
                   : elapsed_.count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Events {
    explicit Events(Device& device) : start(device, true), stop(device, true) {}

    Event start;
    Event stop;
  };

  Device& device_;
  std::optional<Events> events_;
  Clock::time_point started_;
  std::chrono::duration<double> elapsed_{};
};

}  // namespace hotplan::impl
