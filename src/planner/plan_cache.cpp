#include "planner/plan_cache.hpp"

#include <algorithm>
#include <mutex>
#include <shared_mutex>
#include <utility>

namespace hotplan::impl {

const PlanCache::Entry* PlanCache::find(KeyView key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second.get();
}

PlanCache::Found PlanCache::own(KeyView key) const {
  const LendingMutex<Plan>::Reader reader(mutex_);
  const Entry* const entry = find(key);
  if (entry == nullptr) return {};
  recency_.note_use(entry->mark, reader.shard());
  return {reader.borrow(entry->plans.own()), entry->plans.settled(), entry->plans.tuned(Role::own)};
}

PlanCache::Found PlanCache::cover(KeyView key) const {
  const LendingMutex<Plan>::Reader reader(mutex_);
  const Entry* const entry = find(key);
  if (entry == nullptr) return {};
  recency_.note_use(entry->mark, reader.shard());
  return {reader.borrow(entry->plans.cover()), true, entry->plans.tuned(Role::cover)};
}

Plans PlanCache::peek(KeyView key) const {
  const std::shared_lock lock(mutex_);
  const Entry* const entry = find(key);
  return entry == nullptr ? Plans() : entry->plans;
}

void PlanCache::list(Entry& entry, std::uint64_t time) {
  entry.unlisted.key() = time;
  entry.listed = order_.insert(std::move(entry.unlisted));
}

void PlanCache::remove(Entry& entry, Evicted& evicted) {
  const auto found = entries_.find(entry.key.view());
  entry.evicted_before = std::exchange(evicted.last, nullptr);
  evicted.last = std::move(found->second);
  entries_.erase(found);
  end_epoch();
  order_.erase(entry.listed);
}

bool PlanCache::evict_oldest(bool spare_covers, Evicted& evicted) {
  for (auto at = order_.begin(); at != order_.end();) {
    Entry& entry = *at->second;
    if (spare_covers && entry.plans.cover()) {
      ++at;
    } else if (const std::uint64_t old = at->first, used = entry.mark.last_use(); used > old) {
      entry.unlisted = order_.extract(at);
      list(entry, used);
      at = order_.lower_bound(old);
    } else {
      remove(entry, evicted);
      ++evictions_;
      return true;
    }
  }
  return false;
}

void PlanCache::trim(Evicted& evicted) {
  while (order_.size() > capacity_) evict_oldest(false, evicted);
}

Plans PlanCache::store(KeyView key, const Plans& plans, Admission admission) {
  Evicted evicted;
  Plans replaced;
  const std::scoped_lock lock(mutex_);
  auto found = entries_.find(key);
  if (found == entries_.end()) {
    if (admission != Admission::pinned && order_.size() >= capacity_ &&
        !evict_oldest(admission == Admission::sparing_covers, evicted)) {
      return {};
    }
    auto entry = std::make_unique<Entry>(key, recency_.new_mark());
    const KeyView own_key = entry->key.view();
    found = entries_.emplace(own_key, std::move(entry)).first;
    list(*found->second, recency_.note_change());
  } else {
    recency_.note_change();
    recency_.note_use(found->second->mark);
  }
  Entry& entry = *found->second;
  replaced = entry.plans;
  entry.plans.merge(plans);
  end_epoch();
  if (admission == Admission::pinned && entry.pins++ == 0) {
    entry.unlisted = order_.extract(entry.listed);
  }
  return entry.plans;
}

void PlanCache::replace(KeyView key, const Choice& choice) {
  Plans replaced;
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  replaced = found->second->plans;
  found->second->plans.replace(choice);
  end_epoch();
}

std::vector<StoredKey> PlanCache::keys() const {
  const std::shared_lock lock(mutex_);
  std::vector<StoredKey> keys;
  keys.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) keys.push_back(entry->key);
  return keys;
}

void PlanCache::unpin(KeyView key) {
  Evicted evicted;
  const std::scoped_lock lock(mutex_);
  Entry& entry = *entries_.at(key);
  if (--entry.pins != 0) return;
  list(entry, recency_.note_change());
  trim(evicted);
}

bool PlanCache::has_room_sparing_covers(KeyView key) const {
  const std::shared_lock lock(mutex_);
  return order_.size() < capacity_ || find(key) != nullptr ||
         std::ranges::any_of(
             order_, [](const auto& place) { return !place.second->plans.cover(); });
}

void PlanCache::resize(std::size_t capacity) {
  Evicted evicted;
  const std::scoped_lock lock(mutex_);
  capacity_ = capacity;
  trim(evicted);
}

void PlanCache::clear() {
  Evicted evicted;
  const std::scoped_lock lock(mutex_);
  while (!order_.empty()) remove(*order_.begin()->second, evicted);
}

PlanCache::Counts PlanCache::counts() const {
  const std::shared_lock lock(mutex_);
  return {entries_.size(), entries_.size() - order_.size(), evictions_};
}

}  // namespace hotplan::impl
