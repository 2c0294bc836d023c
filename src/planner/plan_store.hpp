// Builds plans into the cache: once for all threads that want one, and outside the cache's lock.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "planner/builder.hpp"
#include "planner/families.hpp"
#include "planner/kinds.hpp"
#include "planner/plan_cache.hpp"

namespace hotplan::impl {

class PlanStore {
 public:
  PlanStore(const Builder& builder, const rates::Rates& device, std::size_t capacity)
      : builder_(builder), cache_(capacity), kinds_(builder, device) {}

  PlanCache& cache() { return cache_; }
  Families& families() { return families_; }
  Kinds& kinds() { return kinds_; }
  const PlanCache& cache() const { return cache_; }
  const Families& families() const { return families_; }

  /// The problem's plans, built first unless the cache has what the order is for. Empty if that
  /// would take a build and the store is frozen.
  std::optional<Plans> acquire(const Problem& problem, const BuildOrder& order,
                               Admission admission);
  /// Neither reads nor writes the cache. Empty if the store is frozen.
  std::optional<Plans> build_uncached(const Problem& problem, const BuildOrder& order);

  /// Whether a new entry would evict one. False for a tiny cache, which is full in any use.
  bool full() const;

  /// Brings a cached entry into line with a decision that was just loaded.
  void follow(const Problem& problem, const EntryPtr& decision);
  /// For other work that builds or times. It does not start once frozen, and freeze() waits for it.
  void unless_frozen(const std::function<void()>& work);

  /// Returns when the builds under way have ended. No other starts.
  void freeze();
  bool frozen() const { return frozen_; }

 private:
  class BuildGuard;
  struct Failures {
    std::uint64_t hash = 0;
    int count = 0;
  };

  bool worth_retrying(std::uint64_t hash);
  Plans keep(const Problem& problem, KeyView key, const Plans& plans, Admission admission);

  const Builder& builder_;
  PlanCache cache_;
  Families families_;
  Kinds kinds_;
  std::atomic<bool> frozen_{false};
  std::atomic<bool> warned_of_thrashing_{false};
  std::mutex mutex_;
  std::condition_variable build_ended_;
  std::vector<std::uint64_t> building_;
  std::array<Failures, 64> failures_{};
};

}  // namespace hotplan::impl
