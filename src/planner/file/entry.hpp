// One decision, as a plan file holds it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "planner/plans.hpp"
#include "runtime/plan.hpp"

namespace hotplan::impl {

struct Timing {
  std::string candidate;  ///< As "provider/candidate".
  double seconds = 0;
};

/// How one size is rounded to reach a bucket.
struct SavedSpacing {
  std::string size;
  std::int32_t level = 0;
  std::int64_t cap = 0;
};

struct PlanEntry {
  std::string line;
  Role role = Role::own;
  Candidate candidate;
  std::string provider_version{};
  std::string device_model{};
  bool settled = false;  ///< As Plans::settled().
  bool tuned = false;
  /// Release 1.0 had none, so its entries stand for the calls with them too.
  bool knows_ignorable_options = true;
  double seconds = 0;             ///< 0 if it was not timed.
  std::vector<Timing> timings{};  ///< Of all that were timed, the untuned choice first.
  std::vector<SavedSpacing> rounding{};
  std::vector<std::byte> plan{};       ///< The provider's own form of it, if it has one.
  std::vector<std::byte> additions{};  ///< Fields of a later release, which a save passes on.

  /// Not so for a fallback that covers in the place of wrong candidates, which is not saved.
  bool fits_its_role() const { return role == Role::own || candidate.covers(); }

  /// Tuned over untuned, and then the faster, the better graded or the more complete.
  bool supersedes(const PlanEntry& other) const {
    if (tuned != other.tuned) return tuned;
    if (seconds > 0 && other.seconds > 0 && seconds != other.seconds)
      return seconds < other.seconds;
    if ((seconds > 0) != (other.seconds > 0)) return seconds > 0;
    if (candidate.grade != other.candidate.grade) return candidate.grade < other.candidate.grade;
    if (plan.empty() != other.plan.empty()) return other.plan.empty();
    if (rounding.empty() != other.rounding.empty()) return other.rounding.empty();
    return settled && !other.settled;
  }
};

using EntryPtr = std::shared_ptr<const PlanEntry>;

}  // namespace hotplan::impl
