#include "planner/families.hpp"

#include <algorithm>
#include <mutex>
#include <shared_mutex>

namespace hotplan::impl {
namespace {

constexpr std::size_t kMostFamilies = 4096;
constexpr std::size_t kMostAgnostic = 4;
/// Roundings whose Prepared is gone still lead to buckets in the LRU, but each costs a lookup.
constexpr std::ptrdiff_t kMostUnleased = 4;

bool expired(const Family::Declared& declared) { return declared.lease.expired(); }

}  // namespace

bool Family::leased() const { return !std::ranges::all_of(declared, expired); }

Borrowed<Family> Families::find(KeyView family) const {
  const std::shared_lock lock(mutex_);
  const auto found = records_.find(family);
  return found == records_.end() ? Borrowed<Family>() : mutex_.borrow(found->second.family);
}

void Families::make_room() {
  for (std::size_t left = oldest_first_.size(); left > 0 && records_.size() >= kMostFamilies;
       --left) {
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
  change(*changed);
  if (found != records_.end()) {
    found->second.family = std::move(changed);
    return;
  }
  make_room();
  Record record{StoredKey(family), std::move(changed)};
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
  update(family, [&](Family& record) {
    if (!record.first_sizes) record.first_sizes = problem.sizes;
    record.varying_sizes |= differing_sizes(*record.first_sizes, problem) | also_varying;
    if (record.varying_sizes != 0) {
      record.learned = learned_rounding(*problem.schema, record.varying_sizes);
    }
    learned = record.learned;
  });
  return learned;
}

Lease Families::declare(KeyView family, const Rounding& rounding) {
  Lease lease;
  update(family, [&](Family& record) {
    std::vector<Family::Declared>& declared = record.declared;
    const auto same = std::ranges::find(declared, rounding, &Family::Declared::rounding);
    if (same != declared.end()) {
      lease = same->lease.lock();
      declared.erase(same);
    }
    if (!lease) lease = std::make_shared<const bool>();
    declared.insert(declared.begin(), {rounding, lease});
    std::ptrdiff_t unleased = 0;
    std::erase_if(declared,
                  [&](const auto& one) { return expired(one) && ++unleased > kMostUnleased; });
  });
  return lease;
}

void Families::add_agnostic(KeyView family, KeyView entry, Grade grade) {
  update(family, [&](Family& record) {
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
