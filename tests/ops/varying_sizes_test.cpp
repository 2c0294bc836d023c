#include "support/varying_sizes.hpp"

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

TEST(VaryingSizes, ADeterministicContextRepeatsThemWithoutMisses) {
  Context context({.device = "cpu", .deterministic = true});
  const Envelope envelope(kVaryingLines.front());
  run_draws(context, envelope, 0, 2000, 100);
  EXPECT_EQ(run_draws(context, envelope, 0, 2000, 100), 0);
}

}  // namespace
}  // namespace hotplan::test
