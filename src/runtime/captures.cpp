#include "runtime/captures.hpp"

#include <atomic>

namespace hotplan::impl {
namespace {

/// A graph's reference. The driver's callback may not call the driver, so it only lists it.
struct GraphReference {
  std::shared_ptr<const void> owned;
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

void free_resources_of_destroyed_graphs() {
  for (GraphReference* next = released.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<GraphReference> reference(next);
    next = reference->next;
  }
}

std::shared_ptr<Captures::GraphResources> Captures::resources_for(std::uint64_t capture,
                                                                  void* stream) {
  const std::pair key{capture, device_.stream_identity(stream, true)};
  const std::scoped_lock lock(mutex_);
  if (const auto found = graphs_.find(key); found != graphs_.end()) {
    if (auto owned = found->second.lock()) return owned;
  }
  free_resources_of_destroyed_graphs();
  std::erase_if(graphs_, [](const auto& entry) { return entry.second.expired(); });
  auto owned = std::make_shared<GraphResources>();
  device_.retain_in_capture(stream, release, new GraphReference{owned});
  graphs_[key] = owned;
  return owned;
}

void Captures::use(std::uint64_t capture, void* stream, std::uint64_t bytes,
                   const Enqueue& enqueue) {
  const std::shared_ptr<GraphResources> owned = resources_for(capture, stream);
  const std::scoped_lock lock(owned->mutex);
  enqueue(owned->of_stream.workspace(device_, bytes, meter_), owned->of_stream.used);
}

bool Captures::any_alive() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(graphs_, [](const auto& entry) { return entry.second.expired(); });
  return !graphs_.empty();
}

}  // namespace hotplan::impl
