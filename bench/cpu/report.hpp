#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string_view>
#include <vector>

namespace hotplan::bench {

/// Prints figures beside their targets, and remembers whether all were met.
class Scorecard {
 public:
  void at_most(std::string_view what, double figure, double target, std::string_view unit) {
    const bool met = figure <= target;
    fmt::print("{:<56}{:>9.3f} {:<3} target {:>4} {:<3} {}\n", what, figure, unit, target, unit,
               met ? "met" : "MISSED");
    all_met_ = all_met_ && met;
  }
  int exit_code() const { return all_met_ ? 0 : 1; }

 private:
  bool all_met_ = true;
};

template <class Body>
double seconds_each(int repeats, const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace hotplan::bench
