// Asks the providers for candidates, ranks them, and builds the first that will.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "planner/counters.hpp"
#include "planner/decisions.hpp"
#include "planner/plan_cache.hpp"
#include "planner/rounding.hpp"
#include "runtime/provider_set.hpp"

namespace hotplan::impl {

enum class Goal : std::uint8_t {
  /// A caller waits: the best that can cover, even if one that cannot has a better grade. Those are
  /// the slow ones to build, and the worker's job if the problem stays in use.
  quick,
  /// The same choice, but nothing is built unless it can cover.
  cover,
  best,
};

struct BuildOrder {
  Goal goal = Goal::quick;
  bool preload = false;
  std::uint32_t wanted = 4;
  /// Nothing is built unless its grade is better than this.
  std::optional<Grade> to_beat{};
  /// Shape-agnostic plans of the problem's family, which need not be built again.
  std::span<const PlanPtr> reusable{};
  /// The rounding that led to the problem, if it is a bucket.
  const Rounding* rounding = nullptr;
  /// Whether a tuned or loaded decision takes the place of the query.
  bool follows_decisions = true;
};

struct Built {
  Plans plans;
  /// Something better failed in a way that may pass, so the result should not be kept yet.
  bool provisional = false;
};

class Builder {
 public:
  /// With `strict`, a failure is an error: another candidate would give other bits.
  Builder(const ProviderSet& providers, Decisions& decisions, Counters& counters, bool strict)
      : providers_(providers), decisions_(decisions), counters_(counters), strict_(strict) {}

  static constexpr std::uint32_t kWantAll = 64;

  /// Best first, and only what the problem's `use` allows.
  Offers query(const Problem& problem, std::uint32_t wanted) const;
  /// Throws if it finds nothing, unless the order is for a cover or has a grade to beat.
  Built build(const Problem& problem, const BuildOrder& order) const;
  /// Runs every problem of the example's op.
  PlanPtr build_general(const Problem& example) const;
  /// Runs every problem of the example's kind. Null if the device has no such plan, or if it would
  /// pass over a user's provider or `use`.
  PlanPtr build_dispatch(const Problem& example) const;

  /// Null, with a refusal added, if it is not built.
  PlanPtr build_one(const Problem& problem, const Candidate& candidate, const BuildOrder& order,
                    std::vector<Refusal>& refusals, std::span<const std::byte> saved = {}) const;
  /// Null if it is not built. The decision is then retracted, unless another try may go better
  /// or the builder is strict.
  PlanPtr restore(const Problem& problem, const EntryPtr& decision, const BuildOrder& order) const;

 private:
  std::optional<Built> follow(const Problem& problem, const Decisions::Pair& decided,
                              const BuildOrder& order) const;
  Built choose_and_build(const Problem& problem, const BuildOrder& order) const;

  const ProviderSet& providers_;
  Decisions& decisions_;
  Counters& counters_;
  bool strict_;
};

/// The candidate that Goal::quick tries first. There is at least one.
std::size_t quick_choice(std::span<const Candidate> ranked);

}  // namespace hotplan::impl
