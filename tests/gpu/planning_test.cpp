// The planner over the real cuBLASLt.
#include <cstdint>
#include <string>
#include <vector>

#include "support/fixture.hpp"
#include "support/varying_sizes.hpp"

namespace hotplan::gpu_support {
namespace {

using Planning = GpuTest;

TEST_F(Planning, APreparedSweepAsksAndBuildsNothing) {
  UniformGemm product(600, 768, 1024);
  const Prepared prepared = context().prepare("gemm dtype=f16 m=1..600 n=768 k=1024 b=transposed");
  const Stats before = context().stats();
  for (std::int64_t m = 1; m <= product.m; ++m) {
    gemm(context(), product.args(m), {.stream = stream()});
    ASSERT_TRUE(all_are(product.out.read((m - 1) * product.n, product.n), 1024)) << "m=" << m;
  }
  context().wait();
  const Stats after = context().stats();
  EXPECT_EQ(after.queries, before.queries);
  EXPECT_EQ(after.builds, before.builds);
  EXPECT_EQ(after.entries, before.entries);
  EXPECT_EQ(after.misses, before.misses);
}

TEST_F(Planning, AnUndeclaredSweepConvergesOnBuckets) {
  const UniformGemm product(1024, 256, 256);
  for (std::int64_t m = 1; m <= product.m; ++m) {
    gemm(context(), product.args(m), {.stream = stream()});
  }
  EXPECT_TRUE(all_are(product.out.read(), 256));
  EXPECT_LE(context().stats().builds, 100U);
}

TEST_F(Planning, BucketsAreRightWhenEverySizeVaries) {
  const Envelope envelope("gemm dtype=bf16 m=1..32 n=1..70 k=1..64 c=1 bias=1");
  const Prepared prepared = context().prepare(envelope);
  Sample sample(context(), envelope);
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Problem problem = envelope.draw(seed);
    sample.select(problem);
    EXPECT_EQ(sample.check(context(), {.stream = stream()}).failure, "") << problem.line();
  }
}

TEST_F(Planning, MissesEndWhenSeveralSizesVary) {
  test::expect_misses_to_end(context(), {.stream = stream()});
}

TEST_F(Planning, AnEnvelopePastTheBudgetIsPrepared) {
  test::expect_prepared_past_the_budget(context(), {.stream = stream()});
}

TEST_F(Planning, AFrozenContextRunsUnseenProblemsWithoutBuilding) {
  const Prepared prepared = context().prepare("gemm dtype=f16 m=1..16 n=64 k=64");
  context().freeze();
  const Stats before = context().stats();
  EXPECT_TRUE(solves(context(), "gemm dtype=f16 m=9 n=64 k=64", {.stream = stream()}));
  EXPECT_EQ(context().stats().misses, before.misses);
  EXPECT_TRUE(solves(context(), "gemm dtype=f64 m=70 n=33 k=9 bias=1", {.stream = stream()}));
  const Stats after = context().stats();
  EXPECT_GT(after.misses, before.misses);
  EXPECT_EQ(after.builds, before.builds);
  EXPECT_EQ(after.queries, before.queries);
}

TEST_F(Planning, AFrozenContextKeepsFewQueriesOverManyKeysOnTensorCores) {
  const std::string kind = "attention dtype=bf16 heads=32 d_qk=128";
  const CallOptions options{.stream = stream()};
  // A batch of 1 is a family of its own.
  Sample prompts(context(), Envelope(kind + " batch=8 s_q=2048 s_kv=2048"));
  prompts.run(context(), options);
  prompts.synchronize(stream());
  context().freeze();
  const std::uint64_t misses = context().stats().misses;
  EXPECT_TRUE(solves(context(), kind + " batch=2 s_q=32 s_kv=4096", options));
  EXPECT_EQ(context().stats().misses, misses);
}

TEST_F(Planning, DeterministicBitsDoNotDependOnEarlierCalls) {
  constexpr std::int64_t kRows = 300;
  constexpr std::int64_t kColumns = 16;
  constexpr std::int64_t kDepth = 4096;
  std::vector<float> fractions;
  for (int denominator = 1; denominator <= 1009; ++denominator) {
    fractions.push_back(1.0F / static_cast<float>(denominator));
  }
  DeviceArray<float> inputs(kRows * kDepth);
  inputs.tile(fractions);
  const DeviceArray<float> out(kRows * kColumns);
  const auto last_result = [&](const std::vector<std::int64_t>& row_counts) {
    Context fresh({.device = "cuda", .capacity = 2, .deterministic = true});
    for (const std::int64_t m : row_counts) {
      gemm(fresh,
           {.a = inputs.view({m, kDepth}),
            .b = inputs.view({kDepth, kColumns}),
            .out = out.view({m, kColumns})},
           {.stream = stream()});
    }
    return out.read(0, row_counts.back() * kColumns);
  };
  const std::vector<float> alone = last_result({133});
  EXPECT_EQ(last_result({300, 1, 140, 16, 133}), alone);
  EXPECT_EQ(last_result({133, 129, 2, 250, 133}), alone);
}

TEST_F(Planning, EveryCandidateCanBeChosenByNameInAnotherContext) {
  const std::string line = "gemm dtype=bf16 m=48 n=256 k=2048 b=transposed";
  Context other({.device = "cuda"});
  int chosen = 0;
  for (const CandidateInfo& candidate : context().explain(Problem(line))) {
    if (!candidate.refusal.empty()) continue;
    const std::string use = candidate.provider + "/" + candidate.name;
    EXPECT_TRUE(solves(other, line, {.stream = stream(), .use = use})) << use;
    ++chosen;
  }
  EXPECT_GE(chosen, 2);
}

}  // namespace
}  // namespace hotplan::gpu_support
