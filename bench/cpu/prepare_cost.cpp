// Whether a `prepare` gets slower with the number of Prepared objects that are alive, and `compile`
// with the number of layers.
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

/// Of attention layers whose caches are views of one buffer.
double seconds_to_compile(int layers) {
  using hotplan::DType;
  constexpr std::int64_t kCacheElements = std::int64_t{8} * 4096 * 64;
  hotplan::Graph graph;
  graph.size("s", 1, 256).size("t", 1, 4096);
  graph.input("q", DType::f32, {1, 8, "s", 64}).output("o", DType::f32, {1, 8, "s", 64});
  graph.input("cache", DType::f32, {layers * kCacheElements});
  for (int layer = 0; layer < layers; ++layer) {
    const std::string name = fmt::format("layer{}", layer);
    graph.view(name, "cache", {1, 8, "t", 64}, {0, 4096 * 64, 64, 1}, layer * kCacheElements);
    graph.add("attention", {{"q", "q"}, {"k", name}, {"v", name}, {"out", "o"}});
  }
  hotplan::Context context({.device = "cpu"});
  return hotplan::bench::seconds_each(1, [&] { context.compile(graph); });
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
  const double one = seconds_to_compile(1);
  const double all = seconds_to_compile(80);
  fmt::print("compile: {:.3f} s for 1 layer, {:.3f} s for 80\n", one, all);
  card.at_most("time to compile 80 layers over 1", all / one, 2);
  card.print();
}
