// The problems to plan so that every problem of an envelope finds a plan.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/envelope.hpp"
#include "core/key.hpp"
#include "planner/rounding.hpp"

namespace hotplan::impl {

struct Target {
  Problem member;  ///< Of the envelope.
  /// How calls get from there to a bucket. Without one, the member is planned as it is.
  std::optional<Rounding> rounding;
  bool alone;  ///< Whether it stands for no other member.
};

struct BucketList {
  std::vector<Target> targets{};
  bool complete = true;
  /// Whether even the coarsest buckets pass the budget. The targets are then the likeliest ones.
  bool crowded = false;
  std::uint32_t varying_sizes = 0;  ///< A bit for each slot.
};

/// Coarsens the spacing until at most `budget` targets are left. With a `fixed` rounding it can
/// only leave buckets out.
BucketList list_buckets(const Envelope& envelope, std::size_t budget,
                        const std::optional<Rounding>& fixed);

/// The same for these problems, whose sizes vary as far as they differ.
BucketList list_buckets(std::span<const StoredKey> problems, std::size_t budget,
                        const std::optional<Rounding>& fixed);

}  // namespace hotplan::impl
