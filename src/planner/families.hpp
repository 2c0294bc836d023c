// What each family has shown or declared: where in the cache to look for a plan that covers.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/key.hpp"
#include "planner/borrowed.hpp"
#include "planner/rounding.hpp"
#include "runtime/plan.hpp"

namespace hotplan::impl {

/// Keeps a declared rounding, and its family, from being forgotten.
using Lease = std::shared_ptr<const void>;

struct Family {
  struct Declared {
    Rounding rounding;
    std::weak_ptr<const void> lease;
  };
  struct Agnostic {
    StoredKey entry;
    Grade grade;
  };

  bool leased() const;

  std::optional<Sizes> first_sizes;
  std::uint32_t varying_sizes = 0;
  std::optional<Rounding> learned;
  /// Oldest first. A rounding that was declared again may be in it twice.
  std::span<const Declared> declared;
  /// Later versions of the record append to it in place, beyond what this one sees.
  std::shared_ptr<std::vector<Declared>> declared_storage;
  std::vector<Agnostic> agnostic;  ///< Entries whose cover reaches the whole family, best first.
};

/// A record is never changed in place, so readers use it without the lock.
class Families {
 public:
  Borrowed<Family> find(KeyView family) const;

  /// Notes which sizes differ from the family's first. Returns their rounding, if any do.
  /// `also_varying` are sizes that have differed in other families of its kind.
  std::optional<Rounding> learn(KeyView family, const Problem& problem,
                                std::uint32_t also_varying = 0);
  Lease declare(KeyView family, const Rounding& rounding);
  void add_agnostic(KeyView family, KeyView entry, Grade grade);
  /// Keeps only what is leased.
  void clear();

 private:
  struct Record {
    StoredKey key;
    std::shared_ptr<const Family> family;
    std::map<Rounding, std::weak_ptr<const void>> leases{};  ///< Of `family->declared`.
  };

  /// Into new storage, without repeats and with only a few of those whose lease has ended.
  static void append_and_tidy(Family& family, Record& record, const Family::Declared& newest);
  template <class Change>
  void update(KeyView family, const Change& change);
  void make_room();

  mutable LendingMutex<Family> mutex_;
  std::unordered_map<KeyView, Record, KeyHash> records_;
  std::deque<KeyView> oldest_first_;
};

}  // namespace hotplan::impl
