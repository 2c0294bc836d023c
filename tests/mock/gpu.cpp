#include "mock/gpu.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <utility>

#include "mock/driver.hpp"

namespace hotplan::mock {
namespace {

constexpr std::align_val_t kAlignment{256};

struct Guarded {
  std::recursive_mutex mutex;
  Driver driver;
};

Guarded& guarded() {
  static Guarded& immortal = *new Guarded;
  return immortal;
}

void execute(const Kernel& kernel) {
  for (const Need& need : kernel.needs) {
    if (need.lifetime.expired()) {
      return violate(std::string("a kernel ran after the end of its ") + need.what);
    }
  }
  kernel.body();
}

}  // namespace

Locked::Locked() : lock_(guarded().mutex) {}
Driver* Locked::operator->() const { return &guarded().driver; }

void violate(std::string rule) { Locked()->violations.push_back(std::move(rule)); }
std::vector<std::string> take_violations() { return std::exchange(Locked()->violations, {}); }
Ledger ledger() { return Locked()->ledger; }
void limit_allocations(std::size_t bytes) { Locked()->allocation_limit = bytes; }
void set_device_model(std::string model) { Locked()->model = std::move(model); }

void reset_devices() {
  set_device_model(kDeviceModel);
  Locked()->ledger = {};
  limit_allocations(std::numeric_limits<std::size_t>::max());
  set_current_device(0);
}

void Queue::push(Kernel kernel) {
  if (capture) return capture->kernels.push_back(std::move(kernel));
  microseconds += kernel.microseconds;
  pending.push_back(std::move(kernel));
  if (eager) run_until(pushed());
}

void Queue::run_until(std::uint64_t count) {
  for (; done < count && !pending.empty(); ++done) {
    execute(pending.front());
    pending.pop_front();
  }
}

const std::shared_ptr<Queue>& Driver::queue_of(void* stream) {
  if (stream == nullptr) return null_stream;
  for (const auto& queue : streams) {
    if (&queue == stream && queue) return queue;
  }
  throw std::runtime_error("not a stream");
}

void* Driver::allocate(std::size_t bytes, int device) {
  const std::shared_ptr<void> memory(::operator new(bytes, kAlignment),
                                     [](void* start) { ::operator delete(start, kAlignment); });
  blocks.emplace(memory.get(), Block{memory, bytes, device});
  return memory.get();
}

const Block* Driver::block_of(const void* address) const {
  const auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) return nullptr;
  const Block& block = std::prev(after)->second;
  const void* const end = static_cast<const std::byte*>(block.memory.get()) + block.bytes;
  return std::less()(address, end) ? &block : nullptr;
}

Memory::Memory(std::size_t bytes, int device)
    : memory_(Locked()->allocate(bytes, device),
              [](void* start) { Locked()->blocks.erase(start); }) {}

Stream::Stream() : queue_(std::make_shared<Queue>()) {
  const Locked driver;
  queue_->identity = driver->next_id++;
  const auto unused = std::ranges::find(driver->streams, std::shared_ptr<Queue>());
  auto& place = unused == driver->streams.end() ? driver->streams.emplace_back() : *unused;
  place = queue_;
  handle_ = &place;
}

Stream::~Stream() {
  const Locked driver;
  static_cast<std::shared_ptr<Queue>*>(handle_)->reset();
}

std::size_t Stream::pending() const {
  const Locked driver;
  return queue_->pending.size();
}

void Stream::finish() const { finish_together({queue_}); }

void Stream::begin_capture() const {
  const Locked driver;
  queue_->capture = std::make_shared<Recording>(Recording{.id = driver->next_id++});
}

Graph Stream::end_capture() const {
  const Locked driver;
  return std::move(queue_->capture);
}

void Stream::replay(const Graph& graph) const {
  const Locked driver;
  for (const Kernel& kernel : graph->kernels) {
    queue_->push({[graph, &kernel] { execute(kernel); }});
  }
}

void finish_together(const std::vector<std::shared_ptr<Queue>>& queues) {
  const Locked driver;
  while (std::ranges::any_of(queues, [](const auto& queue) { return !queue->pending.empty(); })) {
    for (const auto& queue : queues) queue->run_until(queue->done + 1);
  }
}

}  // namespace hotplan::mock
