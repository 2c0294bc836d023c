// Solving a problem by steps of simpler ops. A lowering only describes them.
#pragma once

#include <hotplan/reports.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "common/rates.hpp"
#include "core/problem.hpp"

namespace hotplan::impl {

/// Where a step's operand lies: in an operand of the problem, or else among the temporaries.
struct Place {
  int operand = kNoSlot;
  std::int64_t bytes = 0;  ///< From that operand's address, or from the first temporary's.
};

/// A tensor that a step reads or writes.
struct Placed {
  Layout layout;
  Place place;
};

struct Step {
  explicit Step(const Op& op) : problem(op) { scalar_sources.fill(kNoSlot); }

  void set(int slot, const Placed& tensor);
  /// Gives a scalar the value of one of `whole`'s. One that gets none is a constant at its default.
  void pass_scalar(int slot, const Problem& whole, int source);
  /// Derives the sizes from the operands, and brings the problem to its canonical form.
  void finish(int size_count);

  Problem problem;
  std::array<Place, kMaxOperands> places{};
  std::array<int, kMaxScalars> scalar_sources;
  int skipped_if_zero = kNoSlot;       ///< A scalar of the whole problem.
  bool may_take_general_path = false;  ///< Else a lowering that would need it is not built.
};

/// It allocates nothing, since a bucket's plan makes one for each call.
class Lowering {
 public:
  static constexpr int kMaxSteps = 8;

  Lowering() noexcept {}  // NOLINT(modernize-use-equals-default): `{}` would clear every step.

  Step& add_step(const Op& op) { return steps_[count_++].emplace(op); }
  /// Gives the layout a place of its own. Its strides are positive.
  Placed add_temporary(const Layout& layout);

  /// Whether a step before this one writes an input of `whole`, which then cannot start over.
  bool changes_input_before(int step, const Problem& whole) const;

  int size() const { return count_; }
  // NOLINTBEGIN(bugprone-unchecked-optional-access): those below the count are there.
  Step& operator[](int step) { return *steps_[step]; }
  const Step& operator[](int step) const { return *steps_[step]; }
  // NOLINTEND(bugprone-unchecked-optional-access)
  std::uint64_t temporary_bytes() const { return temporary_bytes_; }

  Grade grade = Grade::preferred;
  double seconds = 0;  ///< Estimated; 0 if the grade says all.

 private:
  std::array<std::optional<Step>, kMaxSteps> steps_;
  int count_ = 0;
  std::uint64_t temporary_bytes_ = 0;
};

/// An op's ways to lower a problem.
class Lowerings {
 public:
  Lowerings() = default;
  Lowerings(const Lowerings&) = delete;
  Lowerings& operator=(const Lowerings&) = delete;
  virtual ~Lowerings() = default;

  /// The ids of the ops that steps may have.
  virtual std::span<const std::int32_t> step_ops() const = 0;
  virtual std::span<const std::string_view> names() const = 0;
  /// Why none of them is worth asking for; null if one may be.
  virtual const char* objection(const Problem& problem, const rates::Rates& device) const = 0;
  /// Fills in the lowering of this position among the names, or returns why there is none.
  virtual const char* lower(int which, const Problem& problem, const rates::Rates& device,
                            Lowering& lowering) const = 0;
};

inline Placed placed_operand(const Problem& problem, int slot) {
  return {problem.operands[slot], {slot}};
}

}  // namespace hotplan::impl
