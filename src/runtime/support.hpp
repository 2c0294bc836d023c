// What a provider has stated that it takes of one op, and so what it gets to see.
#pragma once

#include <hotplan/provider.h>
#include <hotplan/sdk/support.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem.hpp"

namespace hotplan::impl {

/// The slots of an op that a provider knows. It may have arrays of just these lengths.
struct KnownSlots {
  std::uint32_t operand_count = 0;
  std::uint32_t option_count = 0;
  std::uint32_t scalar_count = 0;
  std::uint32_t hidden_options = 0;  ///< The ignorable ones that it does not know, a bit for each.
};

/// A problem as one provider sees it.
class ShownProblem {
 public:
  ShownProblem(const Problem& problem, const KnownSlots& known) : raw_(problem.abi()) {
    raw_.operand_count = known.operand_count;
    raw_.option_count = known.option_count;
    raw_.scalar_count = known.scalar_count;
    if (known.hidden_options == 0) return;
    for (int slot = 0; slot < kMaxOptions; ++slot) {
      options_[slot] = has_slot(known.hidden_options, slot) ? 0 : problem.options[slot];
    }
    raw_.options = options_.data();
  }
  ShownProblem(const ShownProblem&) = delete;
  ShownProblem& operator=(const ShownProblem&) = delete;
  ~ShownProblem() = default;

  const hotplan_problem* get() const { return &raw_; }

 private:
  hotplan_problem raw_;
  Options options_;
};

class OpSupport {
 public:
  OpSupport(const hotplan_provider& table, const Schema& schema);

  bool empty() const { return entries_.empty(); }
  const KnownSlots& known() const { return known_; }
  /// Those that have entries of their own, each once.
  const std::vector<std::string_view>& candidates() const { return candidates_; }
  /// Why the problem is not for this candidate or, without one, for any. Empty if it is.
  std::string objection(const Problem& problem, std::string_view candidate = {}) const;

 private:
  std::string objection(const sdk::Support& entry, const Problem& problem) const;

  std::uint32_t abi_version_;
  /// With the types and values of 1.0 written out.
  std::vector<sdk::Support> entries_;
  std::vector<std::string_view> candidates_;
  KnownSlots known_;
};

}  // namespace hotplan::impl
