// The part of a GPU's device table that CUDA's runtime and HIP's do alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

#include "common/device_table.hpp"
#include "common/gpu/allocator.hpp"

namespace hotplan::gpu {

/// `Runtime` gives one vendor's types, constants and functions the names that are used here.
template <class Runtime>
class RuntimeDevice : public device_table::Device {
 public:
  explicit RuntimeDevice(int index) : allocator_(index) {}

  bool asynchronous() const final { return true; }
  void* allocate(std::size_t bytes) final { return allocator_.allocate(bytes); }
  void release(void* memory) final { allocator_.release(memory); }

  void upload(void* memory, const void* host, std::size_t bytes, void* stream) final {
    Runtime::check(Runtime::copy(memory, host, bytes, Runtime::kToDevice, as_stream(stream)),
                   "copying to the GPU");
    synchronize(stream);
  }
  void download(void* host, const void* memory, std::size_t bytes, void* stream) final {
    Runtime::check(Runtime::copy(host, memory, bytes, Runtime::kToHost, as_stream(stream)),
                   "copying from the GPU");
    synchronize(stream);
  }
  void synchronize(void* stream) final {
    Runtime::check_unless_exiting(Runtime::synchronize_stream(as_stream(stream)),
                                  "waiting for the stream");
  }

  void* create_stream() final {
    Stream stream = nullptr;
    Runtime::check(Runtime::create_stream(&stream, Runtime::kNonBlocking), "creating a stream");
    return stream;
  }
  void destroy_stream(void* stream) final {
    Runtime::check_unless_exiting(Runtime::destroy_stream(as_stream(stream)),
                                  "destroying a stream");
  }

  void* create_event(bool timed) final {
    Event event = nullptr;
    Runtime::check(Runtime::create_event(&event, timed ? Runtime::kTimed : Runtime::kUntimed),
                   "creating an event");
    return event;
  }
  void destroy_event(void* event) final {
    Runtime::check_unless_exiting(Runtime::destroy_event(as_event(event)), "destroying an event");
  }
  bool event_done(void* event) final {
    const auto status = Runtime::query_event(as_event(event));
    if (status == Runtime::kNotReady) return false;
    Runtime::check_unless_exiting(status, "querying an event");
    return true;
  }
  void wait_for_event(void* event) final {
    Runtime::check_unless_exiting(Runtime::synchronize_event(as_event(event)),
                                  "waiting for an event");
  }
  double seconds_between(void* start, void* stop) final {
    float milliseconds = 0;
    Runtime::check(Runtime::elapsed(&milliseconds, as_event(start), as_event(stop)),
                   "reading a timer");
    return milliseconds * 1e-3;
  }

 protected:
  using Stream = typename Runtime::Stream;
  using Event = typename Runtime::Event;

  static Stream as_stream(void* stream) { return static_cast<Stream>(stream); }
  static Event as_event(void* event) { return static_cast<Event>(event); }

 private:
  Allocator<Runtime> allocator_;
};

/// The stream's handle, but for the one that means another stream on each thread.
inline std::uintptr_t identity_by_handle(const void* stream, const void* per_thread_handle) {
  thread_local char this_thread = 0;
  return reinterpret_cast<std::uintptr_t>(stream == per_thread_handle ? &this_thread : stream);
}

/// Opens each GPU once.
class GpuTable : public device_table::Table {
 public:
  device_table::Device& open(int index) final {
    const int gpus = count();
    if (index < 0 || index >= gpus) {
      throw std::runtime_error("there is no GPU " + std::to_string(index) + ": the driver shows " +
                               std::to_string(gpus));
    }
    const std::scoped_lock lock(mutex_);
    auto& device = devices_[index];
    if (!device) device = open_first(index);
    return *device;
  }

 private:
  virtual std::unique_ptr<device_table::Device> open_first(int index) = 0;

  std::mutex mutex_;
  std::map<int, std::unique_ptr<device_table::Device>> devices_;
};

}  // namespace hotplan::gpu
