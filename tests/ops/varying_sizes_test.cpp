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

TEST(VaryingSizes, ADeterministicContextPreparesAPartOfSuchAnEnvelope) {
  Context context({.device = "cpu", .deterministic = true, .prepare_budget = 16});
  for (const char* line : kLinesPastTheBudget) {
    const Envelope envelope(line);
    const Prepared prepared = context.prepare(envelope);
    EXPECT_EQ(prepared.plan_count(), 16) << line;
    EXPECT_GT(run_draws(context, envelope, 1000, 1010, 5), 0) << line;
  }
}

}  // namespace
}  // namespace hotplan::test
