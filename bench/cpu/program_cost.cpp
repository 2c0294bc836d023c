// What a program adds to a step whose plan does nothing, beside the same steps as direct calls.
#include <fmt/core.h>
#include <hotplan/hotplan.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "allocations.hpp"
#include "scorecard.hpp"
#include "statistics.hpp"
#include "timing.hpp"

namespace {

using namespace hotplan;

constexpr int kSteps = 8;
constexpr std::int64_t kMostRows = 1024;

/// Of a step's output. No two steps are alike, as in a model's block.
constexpr std::int64_t width(int step) { return 64 + (8 * step); }
constexpr std::int64_t kWidest = width(kSteps);

Graph chain() {
  Graph graph;
  graph.size("s", 1, kMostRows)
      .input("t0", DType::f32, {"s", width(0)})
      .input("w", DType::f32, {kWidest * kWidest});
  std::string from = "t0";
  for (int step = 1; step <= kSteps; ++step) {
    const std::string to = fmt::format("t{}", step);
    step < kSteps ? graph.virtual_tensor(to, DType::f32, {"s", width(step)})
                  : graph.output(to, DType::f32, {"s", width(step)});
    graph.view("w" + to, "w", {width(step - 1), width(step)});
    graph.add("gemm", {{"a", from}, {"b", "w" + to}, {"out", to}});
    from = to;
  }
  return graph;
}

}  // namespace

int main() {
  std::vector<std::vector<float>> rows(kSteps + 1, std::vector<float>(kMostRows * kWidest));
  const std::vector<float> weights(kWidest * kWidest);
  Context context({.device = "cpu", .providers = {HOTPLAN_NULL_PROVIDER}});
  const Program program = context.compile(chain());
  std::vector<Prepared> prepared(kSteps);
  for (int step = 0; step < kSteps; ++step) {
    prepared[step] =
        context.prepare(fmt::format("gemm m=1..1024 n={} k={}", width(step + 1), width(step)));
  }
  Bindings bindings(program);
  bindings.set_pointer("t0", rows.front().data())
      .set_pointer("w", weights.data())
      .set_pointer("t8", rows.back().data());
  const Slot length = program.slot("s");

  std::int64_t s = 37;
  const auto advance = [&](bool varying) { s = varying ? (s + 389) % kMostRows + 1 : 37; };
  const auto as_program = [&] { program.run(bindings.set_size(length, s)); };
  const auto as_calls = [&] {
    for (int step = 0; step < kSteps; ++step) {
      gemm(context, {.a = Tensor(rows[step].data(), {s, width(step)}),
                     .b = Tensor(weights.data(), {width(step), width(step + 1)}),
                     .out = Tensor(rows[step + 1].data(), {s, width(step + 1)})});
    }
  };
  const auto nanoseconds_a_step = [&](bool varying, const auto& steps) {
    return 1e9 / kSteps * bench::seconds_each(2000, [&] {
             advance(varying);
             steps();
           });
  };
  as_program();
  as_calls();

  bench::Scorecard card;
  std::uint64_t allocations = 0;
  const std::uint64_t builds = context.stats().builds;
  for (const bool varying : {false, true}) {
    std::vector<double> own(31);
    std::vector<double> direct(own.size());
    const std::uint64_t before = bench::allocation_count();
    for (std::size_t round = 0; round < own.size(); ++round) {
      own[round] = nanoseconds_a_step(varying, as_program);
      direct[round] = nanoseconds_a_step(varying, as_calls);
    }
    allocations += bench::allocation_count() - before;
    const char* const what = varying ? "a new size at each run" : "the same size";
    fmt::print("{}: {:.0f} ns a step, {:.0f} ns a direct call\n", what, bench::median(own),
               bench::median(direct));
    card.at_most(fmt::format("{}: ns a step {}", what, varying ? "over a direct call" : "in all"),
                 bench::median(own) - (varying ? bench::median(direct) : 0), varying ? 200 : 50);
  }
  card.at_most("allocations", static_cast<double>(allocations), 0);
  card.at_most("builds after compile", static_cast<double>(context.stats().builds - builds), 0);
  card.print();
}
