// Plans by problem: an LRU whose lookups write only to their thread's shard.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "core/key.hpp"
#include "planner/borrowed.hpp"
#include "planner/plans.hpp"
#include "planner/recency.hpp"

namespace hotplan::impl {

enum class Admission : std::uint8_t {
  ordinary,
  sparing_covers,  ///< Is left out if it could only get in by evicting a cover.
  pinned,          ///< Stays outside the LRU until unpin().
};

class PlanCache {
 public:
  struct Found {
    Borrowed<Plan> plan;
    bool settled = false;
    bool tuned = false;
  };
  struct Counts {
    std::uint64_t entries;
    std::uint64_t pinned;
    std::uint64_t evictions;
  };

  explicit PlanCache(std::size_t capacity) : capacity_(capacity) {}

  /// These two count as a use of the entry. A hit passes its key by reference: copying a view that
  /// was just made stalls on store forwarding.
  Found own(const KeyView& key) const;
  Found cover(KeyView key) const;
  Plans peek(KeyView key) const;

  /// Merges with what is there, and returns the result; nothing if it was left out.
  Plans store(KeyView key, const Plans& plans, Admission admission);
  /// Does nothing without an entry.
  void replace(KeyView key, const Choice& choice);
  void unpin(KeyView key);
  bool has_room_sparing_covers(KeyView key) const;

  void resize(std::size_t capacity);
  void clear();
  std::size_t capacity() const { return capacity_; }
  /// Changes whenever a lookup could give another answer.
  std::uint64_t epoch() const { return epoch_.load(std::memory_order_acquire); }
  void end_epoch() { ++epoch_; }
  Counts counts() const;
  std::vector<StoredKey> keys() const;

 private:
  struct Entry;
  using Order = std::multimap<std::uint64_t, Entry*>;

  /// It brings all the memory that listing and evicting it take, so that those cannot fail.
  struct Entry {
    Entry(KeyView view, Recency::Mark new_mark)
        : key(view), mark(std::move(new_mark)), unlisted(Order{{0, this}}.extract(0)) {}

    StoredKey key;
    Plans plans;
    std::size_t pins = 0;
    Recency::Mark mark;
    Order::iterator listed;     ///< Its place in order_, which lags behind `mark`.
    Order::node_type unlisted;  ///< Its node, while that is not in order_.
    std::unique_ptr<Entry> evicted_before;
  };
  /// Plans die after the lock is gone: a provider's destroy can be slow.
  struct Evicted {
    Evicted() = default;
    Evicted(const Evicted&) = delete;
    Evicted& operator=(const Evicted&) = delete;
    ~Evicted() {
      while (last) last = std::move(last->evicted_before);
    }

    std::unique_ptr<Entry> last;
  };

  const Entry* find(const KeyView& key) const;
  void list(Entry& entry, std::uint64_t time);
  void remove(Entry& entry, Evicted& evicted);
  bool evict_oldest(bool spare_covers, Evicted& evicted);
  void trim(Evicted& evicted);

  mutable LendingMutex<Plan> mutex_;
  mutable Recency recency_;
  std::unordered_map<KeyView, std::unique_ptr<Entry>, KeyHash> entries_;
  Order order_;  // the entries that are not pinned
  std::atomic<std::size_t> capacity_;
  std::atomic<std::uint64_t> epoch_{0};
  std::uint64_t evictions_ = 0;
};

}  // namespace hotplan::impl
