#include "runtime/captures.hpp"

#include <atomic>

namespace hotplan::impl {
namespace {

/// A graph's reference. The driver's callback may not call the driver, so it only lists it.
struct GraphReference {
  std::shared_ptr<const void> hold;
  GraphReference* next = nullptr;
};

std::atomic<GraphReference*> released{nullptr};

void release(void* object) {
  auto* const reference = static_cast<GraphReference*>(object);
  reference->next = released.load();
  while (!released.compare_exchange_weak(reference->next, reference)) {
  }
}

}  // namespace

void bury_released_holds() {
  for (GraphReference* next = released.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<GraphReference> reference(next);
    next = reference->next;
  }
}

std::shared_ptr<Captures::Hold> Captures::hold_for(std::uint64_t capture, void* stream) {
  const std::pair key{capture, device_.stream_identity(stream, true)};
  const std::scoped_lock lock(mutex_);
  if (const auto found = holds_.find(key); found != holds_.end()) {
    if (auto hold = found->second.lock()) return hold;
  }
  bury_released_holds();
  std::erase_if(holds_, [](const auto& entry) { return entry.second.expired(); });
  auto hold = std::make_shared<Hold>();
  device_.retain_in_capture(stream, release, new GraphReference{hold});
  holds_[key] = hold;
  return hold;
}

void Captures::use(std::uint64_t capture, void* stream, std::uint64_t bytes, const LaneUser& user) {
  const std::shared_ptr<Hold> hold = hold_for(capture, stream);
  const std::scoped_lock lock(hold->mutex);
  user(hold->lane.workspace(device_, bytes, meter_), hold->lane.used);
}

bool Captures::any_alive() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(holds_, [](const auto& entry) { return entry.second.expired(); });
  return !holds_.empty();
}

}  // namespace hotplan::impl
