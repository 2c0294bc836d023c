// The context's workspace memory, and the set of what work in flight still needs.
#pragma once

#include <hotplan/error.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/device.hpp"

namespace hotplan::impl {

/// Bytes of workspace alive. Shared, since a captured graph can outlive its context.
using ScratchMeter = std::shared_ptr<std::atomic<std::uint64_t>>;

/// The device has no memory for a launch's workspace. Nothing of that launch was enqueued.
class NoWorkspace : public Error {
 public:
  explicit NoWorkspace(const Error& cause) : Error(cause) {}
};

class Scratch {
 public:
  Scratch(Device& device, std::uint64_t bytes, ScratchMeter meter) try
      : buffer_(device, bytes), meter_(std::move(meter)) {
    *meter_ += bytes;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw NoWorkspace(error);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { *meter_ -= buffer_.bytes(); }

  void* data() const { return buffer_.data(); }
  std::uint64_t bytes() const { return buffer_.bytes(); }

 private:
  DeviceBuffer buffer_;
  ScratchMeter meter_;
};

/// Keeps objects alive, each once.
class Keepalive {
 public:
  bool holds(const void* object) const {
    const auto is_it = [&](const auto& held) { return held.get() == object; };
    return std::any_of(objects_.rbegin(), objects_.rend(), is_it);
  }
  template <class T>
  void add(const std::shared_ptr<T>& object) {
    if (!holds(object.get())) objects_.push_back(object);
  }
  /// Keeps its capacity, so that adding the same objects again allocates nothing.
  void clear() { objects_.clear(); }
  std::size_t size() const { return objects_.size(); }

 private:
  std::vector<std::shared_ptr<const void>> objects_;
};

/// Enqueues work on some workspace, and adds to the set what that work needs.
using Enqueue = std::function<void(void* workspace, Keepalive& keepalive)>;

/// What launches that run one after another share, as those of one stream do: a workspace, and the
/// plans and outgrown workspaces that they may still be using.
struct StreamResources {
  /// Null if no bytes are needed. Workspace that is outgrown stays in `used`.
  void* workspace(Device& device, std::uint64_t bytes, const ScratchMeter& meter) {
    if (bytes == 0) return nullptr;
    if (!scratch || scratch->bytes() < bytes) {
      const std::uint64_t doubled = scratch ? std::min(2 * scratch->bytes(), kMostSpare) : 0;
      auto larger = std::make_shared<const Scratch>(device, std::max(bytes, doubled), meter);
      if (scratch) used.add(scratch);
      scratch = std::move(larger);
    }
    return scratch->data();
  }

  /// Doubling keeps a slowly growing need from allocating on every call, up to this size.
  static constexpr std::uint64_t kMostSpare = std::uint64_t{256} << 20U;

  std::shared_ptr<const Scratch> scratch;
  Keepalive used;
};

}  // namespace hotplan::impl
