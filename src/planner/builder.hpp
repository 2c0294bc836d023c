// Asks the providers for candidates, ranks them, and builds the first that will.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "planner/counters.hpp"
#include "planner/decisions.hpp"
#include "planner/determinism.hpp"
#include "planner/plans.hpp"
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
  /// For a plan that no cache will hold: ignore decisions, unless that could change the bits.
  bool afresh = false;
  /// Set once the choice of a brief query has failed to build.
  bool asks_everyone = false;
};

struct Built {
  Plans plans;
  /// Something better failed in a way that may pass, so the result should not be kept yet.
  bool provisional = false;
};

class Builder {
 public:
  Builder(const ProviderSet& providers, Decisions& decisions, Counters& counters,
          Determinism determinism)
      : providers_(providers),
        decisions_(decisions),
        counters_(counters),
        determinism_(determinism) {}

  static constexpr std::uint32_t kWantAll = 64;

  /// Best first, and only what the problem's `use` allows. Asked `briefly`, it stops once a
  /// shape-agnostic candidate is sure to serve a miss.
  Offers query(const Problem& problem, std::uint32_t wanted, bool briefly = false) const;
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
  /// or the context allows no substitutes.
  PlanPtr restore(const Problem& problem, const EntryPtr& decision, const BuildOrder& order) const;

 private:
  std::optional<Built> follow(const Problem& problem, const Decisions::Pair& decided,
                              const BuildOrder& order) const;
  Built choose_and_build(const Problem& problem, const BuildOrder& order) const;
  /// Throws if a build has failed and no other candidate may take its place.
  void stop_at_failure(const Problem& problem, std::span<const Refusal> refusals) const;

  const ProviderSet& providers_;
  Decisions& decisions_;
  Counters& counters_;
  Determinism determinism_;
};

/// The candidate that Goal::quick tries first. There is at least one. A plan that can be
/// `refined_later` need not make its caller wait for a kernel to load.
std::size_t quick_choice(std::span<const Candidate> ranked, bool refined_later);

}  // namespace hotplan::impl
