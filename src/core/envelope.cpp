#include "core/envelope.hpp"

#include <hotplan/error.hpp>

#include "core/op.hpp"
#include "core/random.hpp"

namespace hotplan::impl {
namespace {

/// A size past a problem's count was folded away.
std::int64_t size_or_one(const Problem& problem, int slot) {
  return slot < problem.size_count ? problem.sizes[slot] : 1;
}

/// Picks for each operand the first rule that fits both ends. Only the smallest end can show that
/// the largest one's dense strides are in fact fixed, as in a buffer laid out for the most rows.
bool choose_layouts(Envelope& envelope, const Problem& smallest, const Problem& largest) {
  std::array<std::vector<LayoutRule>, kMaxOperands> choices;
  for (int slot = 0; slot < largest.schema->operand_count(); ++slot) {
    if (!largest.has(slot)) continue;
    choices[slot] = LayoutRule::yielding(largest.operands[slot]);
    envelope.layouts[slot] = choices[slot].front();
  }
  for (int slot = 0; slot < largest.schema->operand_count(); ++slot) {
    const LayoutRule simplest = envelope.layouts[slot];
    const auto fits = [&](const LayoutRule& rule) {
      envelope.layouts[slot] = rule;
      const auto problem = envelope.try_at(envelope.least_sizes());
      return problem && same_elements(problem->operands[slot], smallest.operands[slot]);
    };
    if (std::ranges::none_of(choices[slot], fits)) envelope.layouts[slot] = simplest;
  }
  const auto reached = envelope.try_at(envelope.least_sizes());
  return reached && *reached == smallest;
}

}  // namespace

Envelope Envelope::of(const Problem& problem) {
  Envelope envelope(*problem.op);
  envelope.base = problem;
  for (int slot = 0; slot < problem.size_count; ++slot) {
    envelope.sizes.push_back({problem.sizes[slot], problem.sizes[slot]});
  }
  for (int slot = 0; slot < problem.schema->operand_count(); ++slot) {
    if (problem.has(slot)) {
      envelope.layouts[slot] = LayoutRule::yielding(problem.operands[slot]).front();
    }
  }
  return envelope;
}

std::optional<Envelope> Envelope::between(const Problem& smallest, const Problem& largest) {
  if (smallest.op != largest.op || smallest.size_count > largest.size_count) return std::nullopt;
  Envelope envelope = of(largest);
  for (int slot = 0; slot < largest.size_count; ++slot) {
    envelope.sizes[slot].least = size_or_one(smallest, slot);
    if (envelope.sizes[slot].least > envelope.sizes[slot].most) return std::nullopt;
  }
  Problem low = smallest;
  for (int slot = 0; slot < kMaxOperands; ++slot) {
    std::int32_t& alignment = envelope.base.operands[slot].alignment;
    alignment = std::min(alignment, low.operands[slot].alignment);
    if (!empty(low.operands[slot])) low.operands[slot].alignment = alignment;
  }
  if (!choose_layouts(envelope, low, largest)) return std::nullopt;
  return envelope;
}

bool Envelope::fixed() const { return std::ranges::none_of(sizes, &SizeSet::varies); }

Sizes Envelope::least_sizes() const {
  Sizes chosen{};
  std::ranges::transform(sizes, chosen.begin(), &SizeSet::least);
  return chosen;
}

Sizes Envelope::most_sizes() const {
  Sizes chosen{};
  std::ranges::transform(sizes, chosen.begin(), &SizeSet::most);
  return chosen;
}

Problem Envelope::laid_out(const Sizes& chosen) const {
  Problem problem = base;
  problem.size_count = static_cast<int>(sizes.size());
  for (int slot = 0; slot < problem.size_count; ++slot) {
    problem.sizes[slot] = chosen[sizes[slot].tied_to == kNoSlot ? slot : sizes[slot].tied_to];
  }
  for (int slot = 0; slot < problem.schema->operand_count(); ++slot) {
    if (!problem.has(slot)) continue;
    problem.size_operand(slot);
    Layout& layout = problem.operands[slot];
    layouts[layout.alias == kNoSlot ? slot : layout.alias].apply(layout);
  }
  return problem;
}

Problem Envelope::at(const Sizes& chosen) const {
  Problem problem = laid_out(chosen);
  finish(problem);
  return problem;
}

std::optional<Problem> Envelope::try_at(const Sizes& chosen) const {
  try {
    return at(chosen);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Problem Envelope::draw(std::uint64_t seed) const {
  // Both ends are valid, but a rule such as "heads divide" can forbid much of what lies between.
  constexpr int kAttempts = 1000;
  Random random(seed);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Sizes chosen{};
    std::ranges::transform(sizes, chosen.begin(), [&](const SizeSet& set) {
      if (set.listed.empty()) return random.between(set.least, set.most);
      return set.listed[random.between(0, std::ssize(set.listed) - 1)];
    });
    if (const auto problem = try_at(chosen)) return *problem;
  }
  return largest();
}

}  // namespace hotplan::impl
