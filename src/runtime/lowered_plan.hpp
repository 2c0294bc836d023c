// A lowering with a fixed plan for each of its steps.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/key.hpp"
#include "core/lowering.hpp"
#include "runtime/plan.hpp"

namespace hotplan::impl {

/// One of an op's lowerings on a device.
struct LoweringChoice {
  /// Returns the refusal, if any.
  const char* lower(const Problem& problem, Lowering& lowering) const;

  const Lowerings* lowerings;
  int which;
  const rates::Rates* device;
};

struct Child {
  PlanPtr plan;
  std::string provider_version;
  /// The general path, for a step whose launch may be declined after an input has been changed.
  PlanPtr stand_in{};
};

/// What a saved plan says of a step.
struct SavedChild {
  Candidate candidate;
  std::string provider_version;
  std::vector<std::byte> plan;
};

/// Throws if the bytes are not what a plan's serialize() gave.
std::vector<SavedChild> read_children(std::span<const std::byte> saved);

PlanPtr make_lowered_plan(const Candidate& candidate, LoweringChoice choice,
                          std::unique_ptr<const Lowering> lowering, std::vector<Child> children);

}  // namespace hotplan::impl
