#include "sample/runs_in_flight.hpp"

#include "core/log.hpp"

namespace hotplan::impl {

RunsInFlight::~RunsInFlight() {
  if (exiting() || birthplace_.inherited()) return;
  if (!on_default_stream_ && last_on_stream_.empty()) return;
  try {
    const DeviceScope scope(device_, "hotplan close");
    if (on_default_stream_) device_.synchronize(nullptr);
    for (const auto& [identity, event] : last_on_stream_) device_.wait_for_event(event.get());
  } catch (const std::exception& error) {
    log(LogLevel::warning, "could not wait for a sample's runs: {}", error.what());
  }
}

void RunsInFlight::enqueue(void* stream, const std::function<void()>& run) {
  try {
    run();
  } catch (...) {
    note(stream);  // Some of its kernels may be in flight.
    throw;
  }
  note(stream);
}

void RunsInFlight::run_to_end(void* stream, const std::function<void()>& run) {
  try {
    run();
  } catch (...) {
    synchronize(stream);
    throw;
  }
  synchronize(stream);
}

void RunsInFlight::synchronize(void* stream) {
  const DeviceScope scope(device_, "hotplan synchronize");
  device_.synchronize(stream);
  if (stream == nullptr) on_default_stream_ = false;
}

void RunsInFlight::note(void* stream) {
  if (!device_.asynchronous()) return;
  if (stream == nullptr) {
    on_default_stream_ = true;
    return;
  }
  const DeviceScope scope(device_, "hotplan sample");
  if (device_.capture_id(stream) != 0) return;
  const auto last = last_on_stream_.try_emplace(device_.stream_identity(stream, false), device_);
  device_.record_event(last.first->second.get(), stream);
}

}  // namespace hotplan::impl
