// Notices when the problems of one kind are too many to plan one by one, and says how to serve
// them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>

#include "core/key.hpp"
#include "planner/builder.hpp"
#include "planner/families.hpp"
#include "planner/rounding.hpp"
#include "runtime/read_mostly_mutex.hpp"

namespace hotplan::impl {

/// How a crowded kind serves the problems that have no plan of their own.
struct Coarsening {
  Variation variation{};
  int level = Spacing::kLearned;  ///< Of the buckets that a miss builds.
  /// A problem that takes less than this at the device's peak rates is not worth a miss.
  double least_planned_seconds = 0;
  PlanPtr dispatch{};  ///< Null if the kind has none.
};

class Kinds {
 public:
  Kinds(const Builder& builder, const rates::Rates& device) : builder_(builder), device_(device) {}

  /// Quick, and true from the first crowded kind on.
  bool any_crowded() const { return any_crowded_.load(std::memory_order_relaxed); }
  /// Empty unless the problem's kind is crowded.
  std::optional<Coarsening> coarsening(const Problem& problem) const;
  /// Counts a miss that added a plan, which may crowd the kind or coarsen it further.
  void note_miss(const Problem& problem, const Plan& plan, bool cache_is_full);
  /// For an envelope with more buckets than may be built. It stays so while the lease lives.
  Lease declare_crowded(const Problem& example, std::uint32_t varying_sizes);
  /// The kind's dispatch plan. It is built at the first request that `may_build`.
  PlanPtr dispatch(const Problem& example, bool may_build);
  /// Keeps only what is leased.
  void clear();

  /// At the device's peak rates.
  double least_seconds(const Problem& problem) const;
  /// The most that Coarsening::least_planned_seconds grows to.
  double most_unplanned_seconds() const;

 private:
  struct Record {
    StoredKey key;
    std::optional<Sizes> first_sizes{};
    /// For each size, a bit for the hash of each combination of the other sizes that has missed.
    std::array<std::uint64_t, kMaxSizes> others{};
    int misses = 0;  ///< Since the last coarsening.
    bool crowded = false;
    bool dispatch_known = false;
    Coarsening coarsening{};
    std::weak_ptr<const void> lease{};
  };

  Record& record_of(KeyView kind);
  static int note_sizes(Record& record, const Problem& problem);
  void coarsen(Record& record, int level);
  double first_unplanned_seconds() const;

  const Builder& builder_;
  const rates::Rates& device_;
  mutable ReadMostlyMutex mutex_;
  std::atomic<bool> any_crowded_{false};
  std::unordered_map<KeyView, Record, KeyHash> records_;
  std::size_t leased_at_last_sweep_ = 0;
};

}  // namespace hotplan::impl
