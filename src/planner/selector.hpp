// The path of a call: hit, covered or miss.
#pragma once

#include <cstdint>

#include "planner/plan_store.hpp"
#include "planner/refiner.hpp"
#include "runtime/launcher.hpp"

namespace hotplan::impl {

enum class Path : std::uint8_t { hit, covered, miss };

struct Selection {
  PlanPtr plan;
  Path path = Path::miss;
  bool bucket_refused = false;
  bool too_large = false;  ///< There is a plan, but its workspace does not fit the caller's.
};

class Selector {
 public:
  Selector(PlanStore& store, Refiner& refiner, bool deterministic)
      : store_(store), refiner_(refiner), deterministic_(deterministic) {}

  /// What the cache has. With `in_use`, it counts towards refinement.
  Selection find(const Problem& problem, KeyView key, const Room& room, bool in_use) const;
  /// After find() has come to `selection` without a plan. Leaves it without one if frozen.
  void plan_miss(const Problem& problem, const Room& room, bool cached, Selection& selection) const;
  bool deterministic() const { return deterministic_; }

 private:
  void find_cover(const Problem& problem, KeyView key, const Room& room, bool in_use,
                  Selection& selection) const;

  PlanStore& store_;
  Refiner& refiner_;
  bool deterministic_;
};

/// The one rounding of deterministic contexts.
Rounding fixed_rounding(const Schema& schema);

/// Makes it the problem whose plans all fit this workspace of a caller's.
void limit_to(const Workspace& workspace, Problem& problem);

}  // namespace hotplan::impl
