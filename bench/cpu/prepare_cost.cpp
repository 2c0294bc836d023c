// Whether a `prepare` gets slower with the number of Prepared objects that are alive.
#include <fmt/core.h>
#include <hotplan/hotplan.hpp>

#include <functional>
#include <string>
#include <vector>

#include "scorecard.hpp"
#include "timing.hpp"

namespace {

using Line = std::function<std::string(int)>;

double seconds_each_of(int count, const Line& line) {
  hotplan::Context context({.device = "cpu", .providers = {HOTPLAN_NULL_PROVIDER}});
  std::vector<hotplan::Prepared> alive;
  return hotplan::bench::seconds_each(
      count, [&] { alive.push_back(context.prepare(line(static_cast<int>(alive.size()) + 2))); });
}

}  // namespace

int main() {
  hotplan::bench::Scorecard card;
  const auto compare = [&](const char* what, const Line& line) {
    const double few = seconds_each_of(2000, line);
    const double many = seconds_each_of(20'000, line);
    fmt::print("{}: {:.1f} us each for 2000, {:.1f} us for 20,000\n", what, 1e6 * few, 1e6 * many);
    card.at_most(fmt::format("time of one of 20,000 over one of 2000, {}", what), many / few, 2);
  };
  compare("fixed sizes", [](int i) { return fmt::format("gemm m={} n=8 k=8", i); });
  compare("a family each", [](int i) { return fmt::format("gemm m=65..66 n=8 k=8 tag={}", i); });
  compare("ranges of one family",
          [](int i) { return fmt::format("gemm m={}..{} n=8 k=8", 2 * i, (2 * i) + 1); });
  card.print();
}
