// Launches that need something of the context until they end: its workspace, or their plan.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/plan.hpp"
#include "runtime/read_mostly_mutex.hpp"
#include "runtime/scratch.hpp"

namespace hotplan::impl {

/// While it lives, a stream's workspace is not freed for being idle.
using Reservation = std::shared_ptr<const void>;

/// On a GPU each stream has a slot, with its resources. On the CPU a call borrows any free slot.
class Streams {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Reserved : std::uint8_t { stay, go };

  /// After `on_new_slot` there is something for reclaim() to do.
  Streams(Device& device, ScratchMeter meter, std::function<void()> on_new_slot)
      : device_(device), meter_(std::move(meter)), on_new_slot_(std::move(on_new_slot)) {}
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  /// Waits for the work in flight.
  ~Streams();

  void use(void* stream, std::uint64_t bytes, const Enqueue& enqueue);
  /// On a GPU it allocates the stream's workspace now. On the CPU it reserves every slot.
  Reservation reserve(void* stream, std::uint64_t bytes);
  /// Frees the slots that have had no call for this long and whose work is done. Returns whether
  /// anything is left.
  bool reclaim(Clock::duration idle, Reserved reserved);

 private:
  struct alignas(kFalseSharingBytes) Slot {
    std::mutex mutex;
    StreamResources resources;
    std::unique_ptr<Event> last_launch;
    Clock::time_point last_used;
    bool reclaimed = false;
  };
  /// reclaim() leaves a locked slot alone, so only a thread that has to wait needs a reference.
  struct Lease {
    Slot* slot = nullptr;
    std::shared_ptr<Slot> waited_for{};
    std::unique_lock<std::mutex> lock{};
    bool fresh = false;
  };
  /// What a busy stream no longer needs once it has passed an event.
  struct Retired {
    std::unique_ptr<Event> passed;
    Keepalive objects;
  };

  Lease lease(void* stream);
  /// Empty if there is no such slot, or it is in use.
  Lease try_lease(std::uint64_t identity);
  Lease lease_own(std::uint64_t identity);
  Lease lease_any();
  void* grow(Slot& slot, std::uint64_t bytes);
  void retire(Slot& slot);
  void record_launch(Slot& slot, void* stream);

  Device& device_;
  ScratchMeter meter_;
  std::function<void()> on_new_slot_;
  ReadMostlyMutex mutex_;  // taken after a slot's, or with only a try for that
  std::unordered_map<std::uint64_t, std::shared_ptr<Slot>> slots_;
  std::unordered_map<std::uint64_t, std::weak_ptr<const void>> reservations_;  // by stream
  std::uint64_t slots_made_ = 0;
  Sharded<std::atomic<std::uint64_t>> last_borrowed_;  // on the CPU
  std::vector<Retired> retired_;
};

}  // namespace hotplan::impl
