#include "planner/hot_table.hpp"

#include <algorithm>

namespace hotplan::impl {
namespace {

constexpr std::uint32_t kLeastCalls = 16;
/// After this long without a call a count starts over: the same length in another request's
/// decoding is not a sign of use.
constexpr std::chrono::seconds kLeastPause{1};

}  // namespace

bool HotTable::note(std::uint64_t key, Clock::time_point now, bool urgent) {
  Set& set = set_of(key);
  // Only a try: missing one call in the count does no harm, but making a call wait does.
  const std::unique_lock lock(set.mutex, std::try_to_lock);
  if (!lock) return false;
  auto* slot = std::ranges::find(set.slots, key, &Slot::key);
  if (slot == set.slots.end()) {
    slot = std::ranges::min_element(set.slots, {}, &Slot::last_seen);
  }
  const bool paused = now - slot->last_seen > std::max<Clock::duration>(kLeastPause, hot_after_);
  if (slot->key != key || (paused && !slot->reported)) *slot = {key, now, now};
  slot->last_seen = now;
  slot->calls = std::min(slot->calls + 1, kLeastCalls);
  const bool hot = urgent || (slot->calls >= kLeastCalls && now - slot->first_seen >= hot_after_);
  if (slot->reported || !hot) return false;
  slot->reported = true;
  return true;
}

void HotTable::forget(std::uint64_t key) {
  Set& set = set_of(key);
  const std::scoped_lock lock(set.mutex);
  for (Slot& slot : set.slots) {
    if (slot.key == key) slot = {};
  }
}

}  // namespace hotplan::impl
