// The elements of one channel of x and out, numbered in the order of out's memory.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include <algorithm>
#include <cstdint>

#include "cpu/runs.hpp"

namespace hotplan::cpu::batch_norm {

/// Evenly spaced positions, and the offsets of the first.
struct Stretch {
  std::int64_t x;
  std::int64_t out;
  std::int64_t length;
};

class Positions {
 public:
  explicit Positions(const sdk::Problem& problem);

  std::int64_t count() const { return count_; }
  std::int64_t longest_stretch() const { return out_.sizes[out_.rank - 1]; }
  std::int64_t x_stride() const { return x_.strides[x_.rank - 1]; }
  std::int64_t out_stride() const { return out_.strides[out_.rank - 1]; }

  /// Visits the stretches of one of `parts` equal shares. There are no more parts than positions.
  template <class Visit>
  void for_each_stretch(std::int64_t part, std::int64_t parts, const Visit& visit) const {
    const auto start_of = [&](std::int64_t p) {
      return p * (count_ / parts) + std::min(p, count_ % parts);
    };
    const std::int64_t end = start_of(part + 1);
    for (std::int64_t at = start_of(part); at < end;) {
      const std::int64_t length = std::min(longest_stretch() - at % longest_stretch(), end - at);
      visit(Stretch{offset_of(x_, x_.rank, at), offset_of(out_, out_.rank, at), length});
      at += length;
    }
  }

 private:
  hotplan_layout x_{};
  hotplan_layout out_{};
  std::int64_t count_ = 1;
};

}  // namespace hotplan::cpu::batch_norm
