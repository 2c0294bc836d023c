#include "core/overlap.hpp"

#include <numeric>

namespace hotplan::impl {
namespace {

/// Whether whole numbers, each within its bounds, can make sum(factor * number) equal a target.
class BoundedSum {
 public:
  explicit BoundedSum(std::int64_t target) : target_(target) {}

  void add(std::int64_t factor, std::int64_t low, std::int64_t high) {
    if (factor < 0) return add(-factor, -high, -low);
    target_ -= factor * low;
    if (factor == 0 || low == high) return;
    std::size_t at = 0;
    while (at < count_ && terms_[at].factor > factor) ++at;
    if (at == count_ || terms_[at].factor != factor) {
      for (std::size_t moved = count_++; moved > at; --moved) terms_[moved] = terms_[moved - 1];
      terms_[at] = {.factor = factor};
    }
    terms_[at].most += high - low;
  }

  Overlap solve() {
    for (std::size_t at = count_; at-- > 0;) {
      Term& term = terms_[at];
      term.reach = terms_[at + 1].reach + (term.factor * term.most);
      term.divisor = std::gcd(terms_[at + 1].divisor, term.factor);
    }
    return search(0, target_);
  }

 private:
  static constexpr int kMaxSteps = 1 << 20;

  /// `reach` and `divisor` are of this term and all after it.
  struct Term {
    std::int64_t factor = 0;
    std::int64_t most = 0;
    std::int64_t reach = 0;
    std::int64_t divisor = 0;
  };

  Overlap search(std::size_t at, std::int64_t rest) {
    const Term& term = terms_[at];
    if (rest == 0) return Overlap::yes;
    if (rest < 0 || rest > term.reach || rest % term.divisor != 0) return Overlap::no;
    const std::int64_t excess = std::max<std::int64_t>(rest - terms_[at + 1].reach, 0);
    const std::int64_t fewest = (excess + term.factor - 1) / term.factor;
    for (std::int64_t count = std::min(term.most, rest / term.factor); count >= fewest; --count) {
      if (++steps_ > kMaxSteps) return Overlap::undecided;
      const Overlap found = search(at + 1, rest - (count * term.factor));
      if (found != Overlap::no) return found;
    }
    return Overlap::no;
  }

  std::array<Term, (2 * kMaxRank) + 2> terms_{};  // by falling factor, ended by an empty one
  std::size_t count_ = 0;
  std::int64_t target_;
  int steps_ = 0;
};

/// True for all layouts cut from a dense one: each stride clears all that the smaller ones reach.
bool nests(const Layout& layout) {
  std::int64_t reach = 0;
  for (const int dim : innermost_first(layout)) {
    const std::int64_t stride = std::abs(layout.strides[dim]);
    if (stride <= reach) return false;
    reach += stride * (layout.sizes[dim] - 1);
  }
  return true;
}

}  // namespace

Overlap overlaps_itself(const Layout& layout) {
  for (int dim = 0; dim < layout.rank; ++dim) {
    if (layout.strides[dim] == 0 && layout.sizes[dim] > 1) {
      return empty(layout) ? Overlap::no : Overlap::yes;
    }
  }
  if (nests(layout)) return Overlap::no;
  // Two indices with one address differ first in some dimension, by a positive step.
  for (int first = 0; first < layout.rank; ++first) {
    if (layout.sizes[first] == 1) continue;
    BoundedSum sum(0);
    sum.add(layout.strides[first], 1, layout.sizes[first] - 1);
    for (int dim = first + 1; dim < layout.rank; ++dim) {
      sum.add(layout.strides[dim], 1 - layout.sizes[dim], layout.sizes[dim] - 1);
    }
    if (const Overlap found = sum.solve(); found != Overlap::no) return found;
  }
  return Overlap::no;
}

Overlap overlaps(const Layout& first, const Layout& second, std::int64_t distance) {
  if (empty(first) || empty(second)) return Overlap::no;
  BoundedSum sum(distance);
  sum.add(1, 1 - element_bytes(second), element_bytes(first) - 1);
  for (int dim = 0; dim < first.rank; ++dim) {
    sum.add(first.strides[dim] * element_bytes(first), 0, first.sizes[dim] - 1);
  }
  for (int dim = 0; dim < second.rank; ++dim) {
    sum.add(-second.strides[dim] * element_bytes(second), 0, second.sizes[dim] - 1);
  }
  return sum.solve();
}

}  // namespace hotplan::impl
