// The choices that were tuned or loaded. They outlast the cache's entries, and spare the query when
// a plan is built again.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/key.hpp"
#include "planner/file/entry.hpp"
#include "planner/rounding.hpp"
#include "runtime/read_mostly_mutex.hpp"

namespace hotplan::impl {

/// What tuning has to say of one candidate, if not its time. It is not saved.
struct Remark {
  std::string candidate;  ///< As "provider/candidate".
  std::string text;
  bool wrong = false;
};

struct Decision {
  EntryPtr entry;
  std::vector<Remark> remarks{};
};

class Decisions {
 public:
  struct Pair {
    EntryPtr own;
    EntryPtr cover;
  };
  /// Where to look for a decision that covers a problem of one family.
  struct CoverIndex {
    std::vector<Rounding> roundings;
    std::vector<StoredKey> agnostic;
  };
  struct Keyed {
    StoredKey key;
    EntryPtr entry;
  };

  /// Quick, and true from the first decision on.
  bool any() const { return any_.load(std::memory_order_relaxed); }
  Pair find(KeyView key) const;
  EntryPtr find(KeyView key, Role role) const;
  bool has_own(KeyView key) const;
  std::vector<Remark> remarks(KeyView key, Role role) const;
  CoverIndex cover_index(KeyView family) const;
  /// Whether the problem has a decision of its own that beats an untuned plan of this grade.
  bool has_better(KeyView key, Grade grade) const;

  /// Returns whether it is the decision now: it superseded the one held, or was `forced` to.
  bool add(const Problem& problem, Decision decision, bool forced);
  /// For one that proved unusable. A save then takes it out of the file too.
  void retract(KeyView key, const EntryPtr& entry);
  /// Whether it gave a wrong result for this problem. It is then neither saved nor followed for it.
  bool found_wrong(KeyView key, const Candidate& candidate) const;
  /// Whether it gave a wrong result anywhere in the family. It is then chosen only after a check.
  bool found_wrong_in_family(const Problem& problem, const Candidate& candidate) const;
  bool retracted(const PlanEntry& entry) const;
  std::vector<Keyed> all() const;

 private:
  struct Record {
    StoredKey key;
    Decision own{};
    Decision cover{};

    Decision& as(Role role) { return role == Role::own ? own : cover; }
    const Decision& as(Role role) const { return role == Role::own ? own : cover; }
    bool found_wrong(const Candidate& candidate) const;
  };
  struct FamilyRecord {
    StoredKey key;
    CoverIndex cover_index{};
    std::vector<std::string> agnostic_names{};
  };

  const Record* record_of(KeyView key) const;
  void index_cover(const Problem& problem, KeyView key, const PlanEntry& entry);

  mutable ReadMostlyMutex mutex_;
  std::atomic<bool> any_{false};
  std::unordered_map<KeyView, Record, KeyHash> records_;
  std::unordered_map<KeyView, FamilyRecord, KeyHash> families_;
  std::unordered_set<std::uint64_t> retracted_;
  std::unordered_set<std::uint64_t> wrong_in_family_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  bool warned_of_limit_ = false;
};

std::vector<SavedSpacing> to_saved(const Schema& schema, const Rounding& rounding);
/// Empty if it rounds nothing, or names a size that may not be rounded.
std::optional<Rounding> from_saved(const Schema& schema, const std::vector<SavedSpacing>& saved);

}  // namespace hotplan::impl
