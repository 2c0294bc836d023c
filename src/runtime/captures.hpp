// Launches under stream capture. The captured graph owns their plans and their workspace.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "runtime/plan.hpp"
#include "runtime/scratch.hpp"

namespace hotplan::impl {

class Captures {
 public:
  Captures(Device& device, ScratchMeter meter) : device_(device), meter_(std::move(meter)) {}

  void use(std::uint64_t capture, void* stream, std::uint64_t bytes, const Enqueue& enqueue);
  /// Whether a graph still holds something of this context.
  bool any_alive();

 private:
  struct GraphResources {
    std::mutex mutex;
    StreamResources of_stream;
  };

  std::shared_ptr<GraphResources> resources_for(std::uint64_t capture, void* stream);

  Device& device_;
  ScratchMeter meter_;
  std::mutex mutex_;
  /// By capture and stream: the branches of one graph may run at once.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::weak_ptr<GraphResources>> graphs_;
};

/// Frees what destroyed graphs have let go of, for all contexts.
void free_resources_of_destroyed_graphs();

}  // namespace hotplan::impl
