// What a call costs when its plan is cached and does nothing. Making the views is timed too.
#include <fmt/core.h>
#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <cstdint>
#include <thread>
#include <vector>

#include "allocations.hpp"
#include "calls_in_threads.hpp"
#include "scorecard.hpp"
#include "statistics.hpp"
#include "timing.hpp"

int main() {
  using namespace hotplan;
  constexpr std::int64_t kTokens = 37;
  constexpr std::int64_t kWidth = 768;
  constexpr int kRounds = 51;
  constexpr int kCallsPerRound = 20'000;
  const std::vector<float> x(kTokens * kWidth);
  const std::vector<float> weights(kWidth * kWidth);
  std::vector<float> y(kTokens * kWidth);

  Context context({.device = "cpu", .providers = {HOTPLAN_NULL_PROVIDER}});
  const auto call = [&] {
    gemm(context, {.a = Tensor(x.data(), {kTokens, kWidth}),
                   .b = Tensor(weights.data(), {kWidth, kWidth}).transposed(),
                   .out = Tensor(y.data(), {kTokens, kWidth})});
  };
  call();
  context.wait();

  std::vector<double> rounds(kRounds);
  const std::uint64_t hits_before = context.stats().hits;
  const std::uint64_t allocations_before = bench::allocation_count();
  for (double& seconds : rounds) seconds = bench::seconds_each(kCallsPerRound, call);
  const std::uint64_t allocations = bench::allocation_count() - allocations_before;
  const std::uint64_t hits = context.stats().hits - hits_before;

  fmt::print("{} hits; making the context and the plan took {} allocations\n", hits,
             allocations_before);
  const auto rate_of = [&](int threads) {
    std::vector<double> rates(5);
    for (double& rate : rates)
      rate = bench::calls_a_second(threads, 1'000'000, [&] { return call; });
    const double rate = bench::median(rates);
    fmt::print("{} threads on one entry: {:.1f} million hits a second\n", threads, rate / 1e6);
    return rate;
  };
  const double alone = rate_of(1);
  double speedup = 1;
  int threads = 1;
  while (2 * threads <= static_cast<int>(std::min(8U, std::thread::hardware_concurrency()))) {
    threads *= 2;
    speedup = rate_of(threads) / alone;
  }
  bench::Scorecard card;
  card.at_most("time of a hit (median round), ns", 1e9 * bench::median(rounds), 200);
  card.at_least(fmt::format("hits of {} threads over those of one", threads), speedup,
                threads / 2.0);
  card.at_most("allocations in all hits", static_cast<double>(allocations), 0);
  card.at_most("calls that were not hits", kRounds * kCallsPerRound - static_cast<double>(hits), 0);
  card.print();
}
