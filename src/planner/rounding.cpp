#include "planner/rounding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/op.hpp"

namespace hotplan::impl {
namespace {

/// Gives `layout`, which has its new sizes, strides with the order, signs and alignment of `old`.
/// With `padded`, no dimension continues the one inside it. False if it would be too large.
bool restride(const Layout& old, Layout& layout, bool padded) {
  const std::int64_t granule = kMaxAlignment / element_bytes(old);
  const std::int64_t step = sdk::stride_alignment(old) / element_bytes(old);
  const Dims order = innermost_first(old);
  std::int64_t least = 2;
  bool step_shown = step == granule;
  for (const int dim : order) {
    std::int64_t stride = 1;
    if (dim != order[0] || std::abs(old.strides[dim]) != 1) {
      stride = round_up_to(least, step);
      if (!step_shown && stride % (2 * step) == 0) stride += step;
      step_shown = true;
    }
    layout.strides[dim] = old.strides[dim] < 0 ? -stride : stride;
    if (__builtin_mul_overflow(stride, layout.sizes[dim], &least) || least > kMaxSpan) return false;
    if (padded) ++least;
  }
  return normalize(layout);
}

bool resize(const Problem& problem, Problem& bucket, bool padded) {
  for (int slot = 0; slot < problem.schema->operand_count(); ++slot) {
    if (!problem.has(slot)) continue;
    bucket.size_operand(slot);
    if (!restride(problem.operands[slot], bucket.operands[slot], padded)) return false;
  }
  return true;
}

/// Of the same family, with strides as tight as that allows.
std::optional<Problem> with_sizes(const Problem& problem, const Sizes& sizes) {
  // Tight strides can let the op fold dimensions that it could not fold in the real problem.
  for (const bool padded : {false, true}) {
    std::optional<Problem> resized = problem;
    resized->sizes = sizes;
    if (!resize(problem, *resized, padded)) break;
    problem.op->canonicalize(*resized);
    if (std::equal(sizes.begin(), sizes.begin() + problem.size_count, resized->sizes.begin(),
                   resized->sizes.begin() + resized->size_count)) {
      return resized;
    }
  }
  return std::nullopt;
}

/// About the geometric mean of the sizes that round to `top`, and no round number.
std::int64_t middle_of_cell(std::int64_t top, Spacing spacing) {
  const double middle = static_cast<double>(top) * std::exp2(-std::ldexp(0.5, -spacing.level));
  return static_cast<std::int64_t>(middle);
}

}  // namespace

std::int64_t Spacing::round_up(std::int64_t size) const {
  if (size <= 1) return size;
  const auto octave = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size - 1)));
  if (level >= 0) return round_up_to(size, std::int64_t{1} << std::max(octave - 1 - level, 0));
  return std::int64_t{1} << std::min<std::int64_t>(round_up_to(octave, 1 << -level), kSpanBits);
}

Rounding learned_rounding(const Schema& schema, std::uint32_t size_slots, Spacing spacing) {
  Rounding rounding;
  for (std::size_t slot = 0; slot < schema.sizes.size(); ++slot) {
    if (schema.sizes[slot].roundable && (size_slots & HOTPLAN_SLOT(slot)) != 0) {
      rounding[slot].spacing = spacing;
    }
  }
  return rounding;
}

Rounding coarse_grid(const Problem& problem, const Variation& variation, int level) {
  // 16 ends a cell at every level, so six sizes that vary around it would keep 64 buckets.
  const std::int64_t most_in_one_cell = level < 0 ? 16 << -level : 0;
  Rounding rounding = learned_rounding(*problem.schema, variation.slots, {level});
  for (int slot = 0; slot < problem.size_count; ++slot) {
    if (!rounding[slot].spacing) continue;
    const std::int64_t largest = std::max(variation.largest[slot], problem.sizes[slot]);
    if (largest <= most_in_one_cell) {
      rounding[slot] = {Spacing{Spacing::kCoarsest}, Spacing{0}.round_up(largest)};
    }
    rounding[slot].coarse = true;
  }
  return rounding;
}

std::optional<Rounding> coarse_rounding(const Problem& problem, const Variation& variation,
                                        int level) {
  constexpr double kHarmlessBytes = 1 << 28;
  constexpr double kMostGrowth = 4;
  const double most = std::max(kHarmlessBytes, kMostGrowth * operand_bytes(problem));
  for (; level < Spacing::kLearned; ++level) {
    const Rounding rounding = coarse_grid(problem, variation, level);
    const std::optional<Problem> bucket = bucket_of(problem, rounding);
    if (bucket && operand_bytes(*bucket) <= most) return rounding;
  }
  return std::nullopt;
}

std::uint32_t differing_sizes(const Sizes& first, const Problem& problem) {
  std::uint32_t slots = 0;
  for (int slot = 0; slot < problem.size_count; ++slot) {
    if (first[slot] != problem.sizes[slot]) slots |= HOTPLAN_SLOT(slot);
  }
  return slots;
}

Sizes granules(const Problem& problem) {
  Sizes result;
  result.fill(1);
  for (int slot = 0; slot < problem.schema->operand_count(); ++slot) {
    if (!problem.has(slot)) continue;
    const Layout& layout = problem.operands[slot];
    const Dims dims = problem.op->dims(problem, slot);
    for (int dim = 0; dim < layout.rank; ++dim) {
      if (layout.strides[dim] != 1 && layout.strides[dim] != -1) continue;
      std::int64_t& granule = result[problem.schema->root_of(dims[dim])];
      granule = std::max<std::int64_t>(granule, kMaxAlignment / element_bytes(layout));
    }
  }
  return result;
}

std::int64_t largest_like(std::int64_t like, std::int64_t granule, std::int64_t most) {
  const std::int64_t bits = like | granule;
  const std::int64_t divisor = bits & -bits;
  const std::int64_t multiple = most & -divisor;
  return divisor < granule && (multiple & divisor) == 0 ? multiple - divisor : multiple;
}

std::optional<Problem> bucket_of(const Problem& problem, const Rounding& rounding) {
  for (int slot = 0; slot < problem.size_count; ++slot) {
    if (problem.sizes[slot] > rounding[slot].cap) return std::nullopt;
  }
  const Sizes granule = granules(problem);
  Sizes rounded = problem.sizes;
  for (int slot = 0; slot < problem.size_count; ++slot) {
    const auto& [spacing, cap, coarse] = rounding[slot];
    if (!spacing) continue;
    const std::int64_t size = problem.sizes[slot];
    rounded[slot] = largest_like(size, granule[slot], std::min(spacing->round_up(size), cap));
  }
  return with_sizes(problem, rounded);
}

std::optional<Problem> typical_member(const Problem& bucket, const Rounding& rounding) {
  const Sizes granule = granules(bucket);
  Sizes ragged = bucket.sizes;
  bool differs = false;
  for (int slot = 0; slot < bucket.size_count; ++slot) {
    const auto& [spacing, cap, coarse] = rounding[slot];
    if (!spacing) continue;
    const std::int64_t top = bucket.sizes[slot];
    if (!coarse && granule[slot] != 1) continue;
    const std::int64_t middle = cap == kMaxSpan ? middle_of_cell(top, *spacing) : top / 2;
    const std::int64_t member = coarse ? largest_like(top, granule[slot], middle) : top - 1;
    if (spacing->round_up(member) < top) continue;
    ragged[slot] = member;
    differs = true;
  }
  return differs ? with_sizes(bucket, ragged) : std::nullopt;
}

}  // namespace hotplan::impl
