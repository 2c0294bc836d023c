#include "planner/families.hpp"

#include <algorithm>
#include <mutex>

namespace hotplan::impl {
namespace {

constexpr std::size_t kMostFamilies = 4096;
constexpr std::size_t kMostAgnostic = 4;
/// Roundings whose Prepared is gone still lead to buckets in the LRU, but each costs a lookup.
constexpr std::ptrdiff_t kMostUnleased = 4;
/// A list of declared roundings that is shorter than this is tidied at every change.
constexpr std::size_t kShortList = 16;
/// How many of the oldest families a new one looks at. They may all be leased.
constexpr int kMostEvictionTries = 8;

bool expired(const Family::Declared& declared) { return declared.lease.expired(); }

}  // namespace

bool Family::leased() const { return !std::ranges::all_of(declared, expired); }

Borrowed<Family> Families::find(KeyView family) const {
  const LendingMutex<Family>::Reader reader(mutex_);
  const auto found = records_.find(family);
  return found == records_.end() ? Borrowed<Family>() : reader.borrow(found->second.family);
}

void Families::make_room() {
  for (int tries = 0; tries < kMostEvictionTries && records_.size() >= kMostFamilies; ++tries) {
    const auto oldest = records_.find(oldest_first_.front());
    if (oldest->second.family->leased()) {
      oldest_first_.push_back(oldest->first);
    } else {
      records_.erase(oldest);
    }
    oldest_first_.pop_front();
  }
}

template <class Change>
void Families::update(KeyView family, const Change& change) {
  const std::scoped_lock lock(mutex_);
  const auto found = records_.find(family);
  auto changed =
      std::make_shared<Family>(found == records_.end() ? Family() : *found->second.family);
  if (found != records_.end()) {
    change(*changed, found->second);
    found->second.family = std::move(changed);
    return;
  }
  Record record{StoredKey(family), changed};
  change(*changed, record);
  make_room();
  const KeyView key = record.key.view();
  records_.emplace(key, std::move(record));
  oldest_first_.push_back(key);
}

std::optional<Rounding> Families::learn(KeyView family, const Problem& problem,
                                        std::uint32_t also_varying) {
  if (const auto known = find(family);
      known && known->first_sizes &&
      ((differing_sizes(*known->first_sizes, problem) | also_varying) & ~known->varying_sizes) ==
          0) {
    return known->learned;
  }
  std::optional<Rounding> learned;
  update(family, [&](Family& record, Record&) {
    if (!record.first_sizes) record.first_sizes = problem.sizes;
    record.varying_sizes |= differing_sizes(*record.first_sizes, problem) | also_varying;
    if (record.varying_sizes != 0) {
      record.learned = learned_rounding(*problem.schema, record.varying_sizes);
    }
    learned = record.learned;
  });
  return learned;
}

void Families::append_and_tidy(Family& family, Record& record, const Family::Declared& newest) {
  std::vector<Family::Declared> newest_first{newest};
  decltype(record.leases) leases{{newest.rounding, newest.lease}};
  std::ptrdiff_t unleased = 0;
  for (auto one = family.declared.rbegin(); one != family.declared.rend(); ++one) {
    if (leases.contains(one->rounding) || (expired(*one) && ++unleased > kMostUnleased)) continue;
    newest_first.push_back(*one);
    leases.emplace(one->rounding, one->lease);
  }
  const std::size_t count = newest_first.size();
  family.declared_storage = std::make_shared<std::vector<Family::Declared>>();
  // The spare capacity of a long list keeps the cost of a declaration constant on average.
  family.declared_storage->reserve(count < kShortList ? count : 2 * count);
  family.declared_storage->assign(newest_first.rbegin(), newest_first.rend());
  record.leases = std::move(leases);
}

Lease Families::declare(KeyView family, const Rounding& rounding) {
  Lease lease;
  update(family, [&](Family& changed, Record& record) {
    if (const auto same = record.leases.find(rounding); same != record.leases.end()) {
      lease = same->second.lock();
    }
    if (!lease) lease = std::make_shared<const bool>();
    const auto& storage = changed.declared_storage;
    if (!storage || storage->size() == storage->capacity()) {
      append_and_tidy(changed, record, {rounding, lease});
    } else {
      record.leases[rounding] = lease;
      storage->push_back({rounding, lease});
    }
    changed.declared = *storage;
  });
  return lease;
}

void Families::add_agnostic(KeyView family, KeyView entry, Grade grade) {
  update(family, [&](Family& record, Record&) {
    std::vector<Family::Agnostic>& agnostic = record.agnostic;
    std::erase_if(agnostic, [&](const Family::Agnostic& one) { return one.entry.view() == entry; });
    if (agnostic.size() == kMostAgnostic) agnostic.pop_back();
    const auto place = std::ranges::lower_bound(agnostic, grade, {}, &Family::Agnostic::grade);
    agnostic.insert(place, {StoredKey(entry), grade});
  });
}

void Families::clear() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(oldest_first_, [&](const KeyView& key) {
    const auto found = records_.find(key);
    if (found->second.family->leased()) return false;
    records_.erase(found);
    return true;
  });
}

}  // namespace hotplan::impl
