#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/layout_rule.hpp"
#include "core/problem.hpp"

namespace hotplan::impl {

/// The values that one size takes.
struct SizeSet {
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::vector<std::int64_t> listed{};  ///< Ascending. Empty for a range, or a single value.
  int tied_to = kNoSlot;               ///< A size that is not tied itself.

  /// Whether it has a choice of its own.
  bool varies() const { return tied_to == kNoSlot && least != most; }
};

/// A problem line, parsed. Its sizes are the line's own, which its problems may have folded.
struct Envelope {
  explicit Envelope(const Op& op) : base(op) {}

  static Envelope of(const Problem& problem);
  /// Empty if the two differ in more than their sizes, or a size falls from one to the other.
  static std::optional<Envelope> between(const Problem& smallest, const Problem& largest);

  bool fixed() const;
  Sizes least_sizes() const;
  Sizes most_sizes() const;
  /// Neither checked nor folded. Tied sizes are filled in.
  Problem laid_out(const Sizes& chosen) const;
  /// Throws if the op's rules forbid these sizes.
  Problem at(const Sizes& chosen) const;
  std::optional<Problem> try_at(const Sizes& chosen) const;
  Problem smallest() const { return at(least_sizes()); }
  Problem largest() const { return at(most_sizes()); }
  Problem draw(std::uint64_t seed) const;

  Problem base;  ///< All but sizes and strides.
  std::vector<SizeSet> sizes;
  std::array<LayoutRule, kMaxOperands> layouts;
};

}  // namespace hotplan::impl
