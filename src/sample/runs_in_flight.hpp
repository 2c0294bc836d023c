#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>

#include "runtime/device.hpp"

namespace hotplan::impl {

/// Runs on a sample's memory that nobody has waited for. Freeing device memory does not wait, so
/// this must be destroyed first.
class RunsInFlight {
 public:
  explicit RunsInFlight(Device& device) : device_(device) {}
  RunsInFlight(const RunsInFlight&) = delete;
  RunsInFlight& operator=(const RunsInFlight&) = delete;
  ~RunsInFlight();

  void enqueue(void* stream, const std::function<void()>& run);
  /// Waits for the run, also for the part of it that was enqueued before it threw.
  void run_to_end(void* stream, const std::function<void()>& run);
  void synchronize(void* stream);

 private:
  void note(void* stream);

  Device& device_;
  /// That stream cannot be destroyed, so it needs no event, which would count in a call's time.
  bool on_default_stream_ = false;
  std::unordered_map<std::uint64_t, Event> last_on_stream_;
  Birthplace birthplace_;
};

}  // namespace hotplan::impl
