// Moves a context's decisions and plans to and from plan files.
#pragma once

#include <hotplan/reports.hpp>

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"
#include "planner/decisions.hpp"
#include "planner/plan_store.hpp"

namespace hotplan::impl {

class PlanFileIo {
 public:
  PlanFileIo(const ProviderSet& providers, PlanStore& store, Decisions& decisions);

  /// `subject` names the bytes in errors.
  LoadResult load(std::span<const std::byte> bytes, std::string_view subject);
  void save(std::string_view path) const;
  FileBytes save() const;
  FileBytes save(std::span<const StoredKey> keys) const;

  /// With its origin, and the provider's own form of the plan if it has one.
  PlanEntry describe(const Problem& problem, Role role, const Plan& plan) const;
  PlanEntry describe(const Problem& problem, Role role, const Candidate& candidate) const;

 private:
  /// Empty if the entry is another origin's, or about an op or option that this release lacks.
  std::optional<Problem> problem_of_own(const PlanEntry& entry,
                                        std::string* why_not = nullptr) const;
  void warn_that_none_applies(const PlanEntry& first, const LoadResult& result,
                              std::string_view subject);
  void add_entries(KeyView key, std::vector<EntryPtr>& entries) const;
  EntryPtr entry_for(KeyView key, const Plans& plans, Role role) const;
  std::vector<EntryPtr> all_entries() const;
  std::vector<EntryPtr> merged(const std::vector<EntryPtr>& theirs,
                               const std::vector<EntryPtr>& ours) const;

  const ProviderSet& providers_;
  PlanStore& store_;
  Decisions& decisions_;
  std::string device_model_;
  mutable std::mutex foreign_mutex_;
  /// Loaded but not used. A save passes them on.
  std::vector<EntryPtr> foreign_;
  std::string last_warning_;
};

}  // namespace hotplan::impl
