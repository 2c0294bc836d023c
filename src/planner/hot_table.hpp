// Tells what stays in use from what is used in one burst, in a fixed amount of memory.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <mutex>

namespace hotplan::impl {

class HotTable {
 public:
  using Clock = std::chrono::steady_clock;

  explicit HotTable(Clock::duration hot_after) : hot_after_(hot_after) {}

  /// Counts a call. True for the one that makes its key hot, and not again until it is forgotten.
  /// An `urgent` call makes it hot at once.
  bool note(std::uint64_t key, Clock::time_point now, bool urgent = false);
  void forget(std::uint64_t key);

 private:
  struct Slot {
    std::uint64_t key = 0;
    Clock::time_point first_seen;
    Clock::time_point last_seen;
    std::uint32_t calls = 0;
    bool reported = false;
  };
  struct Set {
    std::mutex mutex;
    std::array<Slot, 4> slots;
  };

  Set& set_of(std::uint64_t key) { return sets_[key % sets_.size()]; }

  Clock::duration hot_after_;
  std::array<Set, 256> sets_;
};

}  // namespace hotplan::impl
