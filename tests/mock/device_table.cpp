// The fake devices as hotplan sees them.
#include <array>
#include <cstring>
#include <new>
#include <utility>

#include "mock/driver.hpp"

namespace hotplan::mock {
namespace {

constexpr int kRelaxed = 1;

thread_local device_table::ThreadState thread_state;

struct Event {
  std::shared_ptr<Queue> queue;
  std::uint64_t position = 0;
  double microseconds = 0;
};

class Device final : public device_table::Device {
 public:
  explicit Device(int index) : index_(index) {}

  std::string model() const override { return Locked()->model; }
  bool asynchronous() const override { return true; }

  device_table::ThreadState enter(const char* /*range*/) override {
    return std::exchange(thread_state, {index_, kRelaxed});
  }
  void leave(device_table::ThreadState previous) noexcept override { thread_state = previous; }

  bool reaches(const void* address) override {
    const Locked driver = call("reaches");
    const Block* const block = driver->block_of(address);
    return block != nullptr && block->device == index_;
  }

  void* allocate(std::size_t bytes) override {
    const Locked driver = call("allocate");
    if (bytes > driver->allocation_limit) throw std::bad_alloc();
    ++driver->ledger.allocations;
    ++driver->ledger.live_allocations;
    return driver->allocate(bytes, index_);
  }

  void release(void* memory) override {
    const Locked driver = call("release");
    --driver->ledger.live_allocations;
    if (driver->blocks.erase(memory) == 0) violate("released what was not allocated");
  }

  void upload(void* memory, const void* host, std::size_t bytes, void* stream) override {
    synchronize(stream);
    std::memcpy(memory, host, bytes);
  }

  void download(void* host, const void* memory, std::size_t bytes, void* stream) override {
    synchronize(stream);
    std::memcpy(host, memory, bytes);
  }

  void synchronize(void* stream) override {
    const Locked driver = call("synchronize");
    ++driver->ledger.synchronizations;
    Queue& queue = *driver->queue_of(stream);
    if (queue.capture) violate("synchronized a capturing stream");
    queue.run_until(queue.pushed());
  }

  void* create_stream() override {
    const Locked driver = call("create_stream");
    auto stream = std::make_unique<Stream>();
    void* const handle = stream->handle();
    streams_[handle] = std::move(stream);
    return handle;
  }

  void destroy_stream(void* stream) override {
    const Locked driver = call("destroy_stream");
    streams_.erase(stream);
  }

  std::uint64_t capture_id(void* stream) override {
    const Locked driver = call("capture_id");
    const Queue& queue = *driver->queue_of(stream);
    return queue.capture ? queue.capture->id : 0;
  }

  std::uint64_t stream_identity(void* stream, bool /*capturing*/) override {
    return call("stream_identity")->queue_of(stream)->identity;
  }

  void retain_in_capture(void* stream, void (*let_go)(void*), void* object) override {
    call("retain_in_capture")->queue_of(stream)->capture->retained.emplace_back(object, let_go);
  }

  void* create_event(bool /*timed*/) override {
    ++call("create_event")->ledger.live_events;
    return new Event;
  }

  void destroy_event(void* event) override {
    const Locked driver = call("destroy_event");
    --driver->ledger.live_events;
    delete static_cast<Event*>(event);
  }

  void record_event(void* event, void* stream) override {
    const Locked driver = call("record_event");
    ++driver->ledger.recorded_events;
    const std::shared_ptr<Queue>& queue = driver->queue_of(stream);
    if (queue->capture) violate("recorded an event in a capture");
    *static_cast<Event*>(event) = {queue, queue->pushed(), queue->microseconds};
  }

  bool event_done(void* event) override {
    const Locked driver = call("event_done");
    const Event& it = *static_cast<Event*>(event);
    return !it.queue || it.queue->done >= it.position;
  }

  void wait_for_event(void* event) override {
    const Locked driver = call("wait_for_event");
    ++driver->ledger.synchronizations;
    const Event& it = *static_cast<Event*>(event);
    if (it.queue) it.queue->run_until(it.position);
  }

  double seconds_between(void* start, void* stop) override {
    const Locked driver = call("seconds_between");
    if (!event_done(stop)) violate("read a timer that has not stopped");
    return 1e-6 *
           (static_cast<Event*>(stop)->microseconds - static_cast<Event*>(start)->microseconds);
  }

 private:
  Locked call(const char* action) const {
    require_scope(index_, action);
    return {};
  }

  int index_;
  std::map<void*, std::unique_ptr<Stream>> streams_;
};

class Table final : public device_table::Table {
 public:
  int count() override { return kDeviceCount; }
  device_table::Device& open(int index) override { return devices_.at(index); }
  bool driver_loaded() noexcept override { return true; }
  bool hides_from_host(const void* address) noexcept override {
    return Locked()->block_of(address) != nullptr;
  }

 private:
  std::array<Device, kDeviceCount> devices_{Device(0), Device(1)};
};

}  // namespace

int current_device() { return thread_state.device; }
void set_current_device(int device) { thread_state.device = device; }

void require_scope(int device, const char* action) {
  if (thread_state.device != device || thread_state.capture_mode != kRelaxed) {
    violate(std::string(action) + " outside enter() and leave() of its device");
  }
}

device_table::Table& devices() {
  static Table& immortal = *new Table;
  return immortal;
}

}  // namespace hotplan::mock
