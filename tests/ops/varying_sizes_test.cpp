#include "support/varying_sizes.hpp"

#include <thread>
#include <vector>

namespace hotplan::test {
namespace {

TEST(VaryingSizes, MissesEndAndResultsAreRight) {
  Context context({.device = "cpu"});
  expect_misses_to_end(context);
}

TEST(VaryingSizes, AnEnvelopePastTheBudgetIsPrepared) {
  Context context({.device = "cpu"});
  expect_prepared_past_the_budget(context);
}

TEST(VaryingSizes, ThreadsCrowdAKindWhileAnotherClearsTheContext) {
  Context context({.device = "cpu", .capacity = 64});
  const Envelope envelope(kVaryingLines.front());
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (const int first : {0, 1000, 2000}) {
    threads.emplace_back([&, first] { run_draws(context, envelope, first, first + 400, 5); });
  }
  for (int first = 3000; first < 3400; first += 80) {
    run_draws(context, envelope, first, first + 80, 5);
    context.clear();
  }
}

TEST(VaryingSizes, ADeterministicContextRepeatsThemWithoutMisses) {
  Context context({.device = "cpu", .deterministic = true});
  const Envelope envelope(kVaryingLines.front());
  run_draws(context, envelope, 0, 2000, 100);
  EXPECT_EQ(run_draws(context, envelope, 0, 2000, 100), 0);
}

}  // namespace
}  // namespace hotplan::test
