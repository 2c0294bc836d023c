// The elements of one channel of x and out, numbered in the order of out's memory.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include <algorithm>
#include <cstdint>

#include "cpu/runs.hpp"

namespace hotplan::cpu::batch_norm {

struct Range {
  std::int64_t begin;
  std::int64_t end;
};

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

  /// One of `parts` equal shares.
  Range share(std::int64_t part, std::int64_t parts) const {
    const auto start_of = [&](std::int64_t p) {
      return p * (count_ / parts) + std::min(p, count_ % parts);
    };
    return {start_of(part), start_of(part + 1)};
  }

  template <class Visit>
  void for_each_stretch(Range range, const Visit& visit) const {
    for (std::int64_t at = range.begin; at < range.end;) {
      const std::int64_t length =
          std::min(longest_stretch() - at % longest_stretch(), range.end - at);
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
