#include "planner/kinds.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <shared_mutex>

#include "core/line.hpp"
#include "core/log.hpp"
#include "core/op.hpp"

namespace hotplan::impl {
namespace {

constexpr std::size_t kMostKinds = 4096;
/// Of a record's 64 bits, about 32 different combinations set this many. A model's layers have
/// fewer, however many lengths they meet.
constexpr int kCrowdedCombinations = 25;
/// All levels together then fill about half of the default capacity.
constexpr int kMissesPerLevel = 128;
/// One size in every four octaves. From there on only the dispatch plan's share grows.
constexpr int kCoarsestLevel = -2;
constexpr double kMostGrowth = 16;

/// Leaves about as many buckets as one size has at the learned level.
int first_level(std::uint32_t varying_sizes) {
  return std::max(Spacing::kLearned - std::max(std::popcount(varying_sizes), 1), 0);
}

}  // namespace

double Kinds::least_seconds(const Problem& problem) const {
  const bool tf32 =
      problem.schema->tf32_option != kNoSlot && problem.options[problem.schema->tf32_option] != 0;
  return rates::overlapped(
      problem.op->flops(problem) / device_.flops(problem.operands[0].dtype, tf32),
      operand_bytes(problem) / device_.bytes_per_second);
}

// A miss takes about 100 us on either device, but a GPU's may also load a kernel, and the dispatch
// plan is further from a GPU's peak.
double Kinds::first_unplanned_seconds() const { return device_.gpu ? 1e-5 : 5e-5; }

double Kinds::most_unplanned_seconds() const { return kMostGrowth * first_unplanned_seconds(); }

std::optional<Coarsening> Kinds::coarsening(const Problem& problem) const {
  if (!any_crowded()) return std::nullopt;
  const Key kind = Key::kind(problem);
  const std::shared_lock lock(mutex_);
  const auto found = records_.find(kind.view());
  if (found == records_.end() || !found->second.crowded) return std::nullopt;
  return found->second.coarsening;
}

Kinds::Record& Kinds::record_of(KeyView kind) {
  if (const auto found = records_.find(kind); found != records_.end()) return found->second;
  if (records_.size() >= kMostKinds + leased_at_last_sweep_) {
    std::erase_if(records_, [](const auto& entry) { return entry.second.lease.expired(); });
    leased_at_last_sweep_ = records_.size();
  }
  Record record{StoredKey(kind)};
  const KeyView own_key = record.key.view();
  return records_.emplace(own_key, std::move(record)).first->second;
}

/// Returns about how many combinations the sizes have had, leaving out the roundable one that
/// varies most.
int Kinds::note_sizes(Record& record, const Problem& problem) {
  const int count = static_cast<int>(problem.schema->sizes.size());
  Sizes sizes{};
  std::fill_n(sizes.begin(), count, 1);
  std::copy_n(problem.sizes.begin(), problem.size_count, sizes.begin());
  if (!record.first_sizes) record.first_sizes = sizes;
  std::array<std::uint64_t, kMaxSizes> hashes{};
  std::uint64_t all = 0;
  Variation& variation = record.coarsening.variation;
  for (int slot = 0; slot < count; ++slot) {
    if (sizes[slot] != (*record.first_sizes)[slot]) variation.slots |= HOTPLAN_SLOT(slot);
    variation.largest[slot] = std::max(variation.largest[slot], sizes[slot]);
    hashes[slot] = hash_bytes(std::as_bytes(std::span(&sizes[slot], 1)), slot);
    all += hashes[slot];
  }
  int fewest = kCrowdedCombinations;
  for (int slot = 0; slot < count; ++slot) {
    if (!problem.schema->sizes[slot].roundable) continue;
    record.others[slot] |= std::uint64_t{1} << ((all - hashes[slot]) % 64);
    fewest = std::min(fewest, std::popcount(record.others[slot]));
  }
  return fewest;
}

void Kinds::coarsen(Record& record, int level) {
  record.coarsening.level = std::clamp(level, kCoarsestLevel, record.coarsening.level);
  record.misses = 0;
  record.crowded = true;
  any_crowded_ = true;
}

void Kinds::note_miss(const Problem& problem, const Plan& plan, bool cache_is_full) {
  {
    const Key kind = Key::kind(problem);
    const std::scoped_lock lock(mutex_);
    Record& record = record_of(kind.view());
    Coarsening& coarsening = record.coarsening;
    const int combinations = note_sizes(record, problem);
    const bool many = combinations >= kCrowdedCombinations;
    const bool level_spent = (many || cache_is_full) && ++record.misses >= kMissesPerLevel;
    // A shape-agnostic plan ends its family's misses, so only very many of those are a crowd. One
    // that is only adequate may stand in for buckets, and counts as they do.
    const bool agnostic =
        plan.candidate().reach == Reach::family && plan.grade() == Grade::preferred;
    if (record.crowded) {
      if (!level_spent) return;
      coarsen(record, coarsening.level - 1);
      coarsening.least_planned_seconds =
          std::clamp(2 * coarsening.least_planned_seconds, first_unplanned_seconds(),
                     most_unplanned_seconds());
    } else if (many && (!agnostic || level_spent)) {
      coarsen(record, first_level(coarsening.variation.slots));
    } else if (level_spent || (cache_is_full && combinations > 1)) {
      coarsen(record, Spacing::kLearned - 1);
    } else {
      return;
    }
  }
  if (logs(LogLevel::info))
    log(LogLevel::info, "coarser buckets for the kind of {}", to_line(problem));
  dispatch(problem, true);
}

Lease Kinds::declare_crowded(const Problem& example, std::uint32_t varying_sizes) {
  const Key kind = Key::kind(example);
  const std::scoped_lock lock(mutex_);
  Record& record = record_of(kind.view());
  Lease lease = record.lease.lock();
  if (!lease) record.lease = lease = std::make_shared<const bool>();
  record.coarsening.variation.slots |= varying_sizes;
  record.coarsening.least_planned_seconds = most_unplanned_seconds();
  coarsen(record, first_level(varying_sizes));
  return lease;
}

PlanPtr Kinds::dispatch(const Problem& example, bool may_build) {
  const Key kind = Key::kind(example);
  {
    const std::shared_lock lock(mutex_);
    const auto found = records_.find(kind.view());
    if (found != records_.end() && found->second.dispatch_known) {
      return found->second.coarsening.dispatch;
    }
  }
  if (!may_build) return nullptr;
  const PlanPtr built = builder_.build_dispatch(example);
  const std::scoped_lock lock(mutex_);
  Record& record = record_of(kind.view());
  if (!std::exchange(record.dispatch_known, true)) record.coarsening.dispatch = built;
  return record.coarsening.dispatch;
}

void Kinds::clear() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(records_, [](const auto& entry) { return entry.second.lease.expired(); });
  leased_at_last_sweep_ = records_.size();
}

}  // namespace hotplan::impl
