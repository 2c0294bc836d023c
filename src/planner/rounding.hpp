// How sizes are rounded up to buckets.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>

#include "core/problem.hpp"

namespace hotplan::impl {

/// A grid of 2^level sizes in each octave. Below level 0, one size in every 2^-level octaves.
struct Spacing {
  /// A caller waits for each learned bucket, so there are fewer of them than `prepare` builds.
  static constexpr int kLearned = 3;
  static constexpr int kFinest = 4;
  static constexpr int kCoarsest = -6;

  /// 0 and 1 stay as they are.
  std::int64_t round_up(std::int64_t size) const;
  auto operator<=>(const Spacing&) const = default;

  int level = kLearned;
};

struct SizeRounding {
  std::optional<Spacing> spacing;  ///< Without one the size stays as it is.
  std::int64_t cap = kMaxSpan;     ///< No bucket lies above it.
  bool coarse = false;             ///< Whether it is a crowded kind's. This is not saved.

  auto operator<=>(const SizeRounding&) const = default;
};

using Rounding = std::array<SizeRounding, kMaxSizes>;

/// One spacing for these sizes, a bit for each slot, as far as they are roundable.
Rounding learned_rounding(const Schema& schema, std::uint32_t size_slots, Spacing spacing = {});

/// The sizes that vary in a kind.
struct Variation {
  std::uint32_t slots = 0;
  Sizes largest{};  ///< Of those that have missed.
};

/// A crowded kind's grid at a level below the learned one.
Rounding coarse_grid(const Problem& problem, const Variation& variation, int level);

/// The same, or a finer one where that bucket would be so much larger than the problem that its
/// workspace could exhaust the device. Empty if no level below the learned one will do.
std::optional<Rounding> coarse_rounding(const Problem& problem, const Variation& variation,
                                        int level);

/// A bit for each slot.
std::uint32_t differing_sizes(const Sizes& first, const Problem& problem);

/// For each size, the number of elements in 16 bytes if some operand is contiguous along it, else
/// 1. Kernels care which power of two, up to that, divides the size.
Sizes granules(const Problem& problem);

/// The largest number up to `most` that the same powers of two, up to `granule`, divide as `like`.
std::int64_t largest_like(std::int64_t like, std::int64_t granule, std::int64_t most);

/// The problem that stands for this one's bucket: of the same family, with the sizes rounded up and
/// the strides as tight as that allows. Empty if the rounding does not apply.
std::optional<Problem> bucket_of(const Problem& problem, const Rounding& rounding);

/// The member to ask providers about, if not the bucket itself. A bucket's sizes are round and most
/// of its members' are not; cuBLASLt's choice for a round size runs up to 6% slower on the others.
/// A coarse bucket is asked about the middle of its sizes.
std::optional<Problem> typical_member(const Problem& bucket, const Rounding& rounding);

}  // namespace hotplan::impl
