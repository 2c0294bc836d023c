// The path of a call: hit, covered or miss.
#pragma once

#include <cstdint>
#include <optional>

#include "planner/plan_store.hpp"
#include "planner/refiner.hpp"
#include "runtime/launcher.hpp"

namespace hotplan::impl {

enum class Path : std::uint8_t { hit, covered, miss };

/// Why a plan is looked for.
enum class Purpose : std::uint8_t {
  to_explain,
  to_run,  ///< The call counts towards refinement.
  /// The same, but a shape-agnostic plan of another entry will not do: tuning needs an entry for
  /// this problem or its bucket, to put the winner in.
  to_tune,
  /// The same, even in a crowded kind: the caller has asked to wait for this very problem's tuning.
  to_tune_now,
};

struct Selection {
  // Not defaulted: `Selection()` would then clear the whole rounding on every call.
  Selection() noexcept {}  // NOLINT(modernize-use-equals-default)

  Borrowed<Plan> plan;
  Grade grade = Grade::preferred;  ///< The plan's, for this problem. Only find() fills it in.
  Path path = Path::miss;
  bool bucket_refused = false;
  bool too_large = false;  ///< There is a plan, but its workspace does not fit the caller's.
  bool coarse = false;     ///< The plan is a crowded kind's, and a finer one may be faster.
  bool tuned = true;       ///< If not, the plan's entry has yet to be tuned.
  std::optional<Rounding> rounding;  ///< What led to its bucket. Not filled in `to_run`.
};

class Selector {
 public:
  Selector(PlanStore& store, const Decisions& decisions, Refiner& refiner, Determinism determinism)
      : store_(store), decisions_(decisions), refiner_(refiner), determinism_(determinism) {}

  /// What the cache has.
  Selection find(const Problem& problem, const KeyView& key, const UsableWorkspace& usable,
                 Purpose purpose) const;
  /// After find() has come to `selection` without a plan. Leaves it without one if frozen.
  void plan_miss(const Problem& problem, const UsableWorkspace& usable, bool cached,
                 Purpose purpose, Selection& selection) const;
  /// The rounding that leads from the problem to a bucket that has a decision, if one does.
  std::optional<Rounding> decided_rounding(const Problem& problem,
                                           const Decisions::CoverIndex& cover_index) const;

 private:
  /// The context's fixed rounding, unless the problem has a decision of its own.
  std::optional<Rounding> fixed_rounding(const Problem& problem, KeyView key) const;
  void find_cover(const Problem& problem, KeyView family_key, const UsableWorkspace& usable,
                  Purpose purpose, Selection& selection) const;
  bool offer_in_bucket(const Problem& problem, const Rounding& rounding,
                       const UsableWorkspace& usable, Purpose purpose, Selection& selection) const;
  /// What a crowded kind has for a problem that nothing finer covers.
  void find_coarse(const Problem& problem, KeyView key, KeyView family,
                   const UsableWorkspace& usable, Purpose purpose, Selection& selection) const;
  /// The family's shape-agnostic plan with the best grade for the problem, if that is no worse than
  /// `worst`.
  bool find_agnostic(const Problem& problem, const Family& family, Grade worst,
                     const UsableWorkspace& usable, Selection& selection) const;
  /// Returns whether the selection is final.
  bool plan_coarse(const Problem& problem, const Coarsening& coarsening,
                   const UsableWorkspace& usable, Selection& selection) const;
  void plan_fine(const Problem& problem, const std::optional<Rounding>& rounding,
                 const UsableWorkspace& usable, bool cached, Selection& selection) const;
  /// Whether a miss would follow a tuned or loaded choice.
  bool decided(const Problem& problem, KeyView key, KeyView family, bool bucket_refused) const;
  bool follow_decisions(const Problem& problem, const UsableWorkspace& usable, Purpose purpose,
                        Selection& selection) const;

  PlanStore& store_;
  const Decisions& decisions_;
  Refiner& refiner_;
  Determinism determinism_;
};

/// Makes it the problem whose plans all fit this workspace of a caller's.
void limit_to(const Workspace& workspace, Problem& problem);

}  // namespace hotplan::impl
