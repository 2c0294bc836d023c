#include "planner/decisions.hpp"

#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "core/log.hpp"
#include "planner/file/format.hpp"

namespace hotplan::impl {
namespace {

/// Each costs a lookup at every miss in its family.
constexpr std::size_t kMostIndexed = 16;

template <class Map>
auto& slot_for(Map& map, KeyView key) {
  auto found = map.find(key);
  if (found != map.end()) return found->second;
  typename Map::mapped_type made{StoredKey(key)};
  const KeyView own_key = made.key.view();
  return map.emplace(own_key, std::move(made)).first->second;
}

bool says_wrong(const Decision& decision, const std::string& candidate) {
  return std::ranges::any_of(decision.remarks, [&](const Remark& remark) {
    return remark.wrong && remark.candidate == candidate;
  });
}

std::uint64_t family_candidate_id(const Problem& problem, const std::string& candidate) {
  return hash_bytes(std::as_bytes(std::span(candidate)), Key::family(problem).view().hash);
}

}  // namespace

bool Decisions::Record::found_wrong(const Candidate& candidate) const {
  return says_wrong(own, candidate.full_name()) || says_wrong(cover, candidate.full_name());
}

std::vector<SavedSpacing> to_saved(const Schema& schema, const Rounding& rounding) {
  std::vector<SavedSpacing> saved;
  for (std::size_t slot = 0; slot < schema.sizes.size(); ++slot) {
    if (const auto& [spacing, cap, coarse] = rounding[slot]; spacing) {
      saved.push_back({std::string(schema.sizes[slot].name), spacing->level, cap});
    }
  }
  return saved;
}

std::optional<Rounding> from_saved(const Schema& schema, const std::vector<SavedSpacing>& saved) {
  if (saved.empty()) return std::nullopt;
  Rounding rounding;
  for (const SavedSpacing& spacing : saved) {
    const auto spec = std::ranges::find(schema.sizes, spacing.size, &SizeSpec::name);
    if (spec == schema.sizes.end() || !spec->roundable) return std::nullopt;
    rounding[spec - schema.sizes.begin()] = {Spacing{spacing.level}, spacing.cap};
  }
  return rounding;
}

const Decisions::Record* Decisions::record_of(KeyView key) const {
  const auto found = records_.find(key);
  return found == records_.end() ? nullptr : &found->second;
}

Decisions::Pair Decisions::find(KeyView key) const {
  if (!any()) return {};
  const std::shared_lock lock(mutex_);
  const Record* const record = record_of(key);
  return record == nullptr ? Pair() : Pair{record->own.entry, record->cover.entry};
}

EntryPtr Decisions::find(KeyView key, Role role) const {
  Pair pair = find(key);
  return std::move(role == Role::own ? pair.own : pair.cover);
}

std::vector<Remark> Decisions::remarks(KeyView key, Role role) const {
  const std::shared_lock lock(mutex_);
  const Record* const record = record_of(key);
  return record == nullptr ? std::vector<Remark>() : record->as(role).remarks;
}

Decisions::CoverIndex Decisions::cover_index(KeyView family) const {
  const std::shared_lock lock(mutex_);
  const auto found = families_.find(family);
  return found == families_.end() ? CoverIndex() : found->second.cover_index;
}

bool Decisions::has_own(KeyView key) const {
  if (!any()) return false;
  const std::shared_lock lock(mutex_);
  const Record* const record = record_of(key);
  return record != nullptr && record->own.entry;
}

bool Decisions::has_better(KeyView key, Grade grade) const {
  const std::shared_lock lock(mutex_);
  const Record* const record = record_of(key);
  const PlanEntry* const own = record == nullptr ? nullptr : record->own.entry.get();
  return own != nullptr && (own->tuned || own->candidate.grade < grade);
}

void Decisions::index_cover(const Problem& problem, KeyView key, const PlanEntry& entry) {
  const std::optional<Rounding> rounding = from_saved(*problem.schema, entry.rounding);
  const bool agnostic = entry.candidate.reach == Reach::family;
  if (!rounding && !agnostic) return;
  FamilyRecord& family = slot_for(families_, Key::family(problem).view());
  std::vector<Rounding>& roundings = family.cover_index.roundings;
  if (rounding && roundings.size() < kMostIndexed &&
      std::ranges::count(roundings, *rounding) == 0) {
    roundings.insert(entry.tuned ? roundings.begin() : roundings.end(), *rounding);
  }
  if (std::string name = entry.candidate.full_name();
      agnostic && family.agnostic_names.size() < kMostIndexed &&
      std::ranges::count(family.agnostic_names, name) == 0) {
    family.cover_index.agnostic.emplace_back(key);
    family.agnostic_names.push_back(std::move(name));
  }
}

bool Decisions::add(const Problem& problem, Decision decision, bool forced) {
  const Key key = Key::exact(problem);
  const EntryPtr entry = decision.entry;
  const std::size_t bytes = size_bound(*entry);
  const std::scoped_lock lock(mutex_);
  const Record* const known = record_of(key.view());
  const EntryPtr held = known == nullptr ? nullptr : known->as(entry->role).entry;
  for (const Remark& remark : decision.remarks) {
    if (remark.wrong && wrong_in_family_.size() < kMaxPlanEntries) {
      wrong_in_family_.insert(family_candidate_id(problem, remark.candidate));
    }
  }
  if (!forced && ((held && !entry->supersedes(*held)) ||
                  (known != nullptr && known->found_wrong(entry->candidate)))) {
    return false;
  }
  if (!held && (count_ == kMaxPlanEntries || bytes_ + bytes > 2 * kMaxPlanFileBytes)) {
    if (!std::exchange(warned_of_limit_, true)) {
      log(LogLevel::warning,
          "the context holds as many decisions as a plan file can; no more are kept");
    }
    return false;
  }
  Decision& place = slot_for(records_, key.view()).as(entry->role);
  for (Remark& remark : place.remarks) {
    if (remark.wrong && !says_wrong(decision, remark.candidate)) {
      decision.remarks.push_back(std::move(remark));
    }
  }
  place = std::move(decision);
  count_ += held ? 0 : 1;
  bytes_ += bytes - (held ? size_bound(*held) : 0);
  if (entry->role == Role::cover) index_cover(problem, key.view(), *entry);
  any_ = true;
  return true;
}

void Decisions::retract(KeyView key, const EntryPtr& entry) {
  const std::uint64_t print = fingerprint(*entry);
  const std::scoped_lock lock(mutex_);
  if (retracted_.size() < kMaxPlanEntries) retracted_.insert(print);
  const auto found = records_.find(key);
  if (found == records_.end() || found->second.as(entry->role).entry != entry) return;
  found->second.as(entry->role).entry = nullptr;
  --count_;
  bytes_ -= size_bound(*entry);
}

bool Decisions::found_wrong(KeyView key, const Candidate& candidate) const {
  const std::shared_lock lock(mutex_);
  const Record* const record = record_of(key);
  return record != nullptr && record->found_wrong(candidate);
}

bool Decisions::found_wrong_in_family(const Problem& problem, const Candidate& candidate) const {
  const std::shared_lock lock(mutex_);
  return !wrong_in_family_.empty() &&
         wrong_in_family_.contains(family_candidate_id(problem, candidate.full_name()));
}

bool Decisions::retracted(const PlanEntry& entry) const {
  const std::shared_lock lock(mutex_);
  return !retracted_.empty() && retracted_.contains(fingerprint(entry));
}

std::vector<Decisions::Keyed> Decisions::all() const {
  const std::shared_lock lock(mutex_);
  std::vector<Keyed> entries;
  entries.reserve(count_);
  for (const auto& [key, record] : records_) {
    for (const Role role : {Role::own, Role::cover}) {
      if (record.as(role).entry) entries.push_back({record.key, record.as(role).entry});
    }
  }
  return entries;
}

}  // namespace hotplan::impl
