// The planner over the real providers.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "support/fixture.hpp"
#include "support/varying_sizes.hpp"

namespace hotplan::gpu_support {
namespace {

using Planning = GpuTest;

std::string serving(const Context& context, const std::string& line) {
  const std::vector<CandidateInfo> candidates = context.explain(Problem(line));
  const auto current = std::ranges::find(candidates, true, &CandidateInfo::current);
  return current == candidates.end() ? "" : current->provider;
}

TEST_F(Planning, OneCallOnOurOwnKernelsPlansEveryOtherNumberOfRows) {
  for (const std::string kind :
       {"dtype=bf16 b=transposed", "dtype=f16 bias=1 activation=gelu", "dtype=f32",
        "dtype=f64 b=transposed", "dtype=bf16 b_dtype=f8_e4m3 b=transposed",
        "dtype=f8_e4m3 b=transposed"}) {
    Context fresh({.device = "cuda"});
    for (const int m : {100, 2, 17, 64, 333, 2500}) {
      const std::string line = "gemm n=256 k=512 m=" + std::to_string(m) + " " + kind;
      EXPECT_EQ(serving(fresh, line), "cuda") << line;
      EXPECT_TRUE(solves(fresh, line, {.stream = stream()}));
    }
    EXPECT_EQ(fresh.stats().misses, 1U) << kind;
  }
}

TEST_F(Planning, CublasLtTakesOverOnlyWhereItRepaysLoadingItsKernel) {
  Context eager({.device = "cuda", .refine_after = std::chrono::milliseconds(0)});
  const auto when_hot = [&](const std::string& line) {
    Sample sample(eager, Envelope(line));
    for (int call = 0; call < 64; ++call) sample.run(eager);
    eager.wait();
    EXPECT_EQ(sample.check(eager).failure, "") << line;
    return serving(eager, line);
  };
  EXPECT_EQ(when_hot("gemm dtype=f32 m=300 n=512 k=512"), "cublaslt");
  EXPECT_EQ(when_hot("gemm dtype=bf16 m=300 n=512 k=512 activation=silu"), "cuda");
  EXPECT_EQ(serving(eager, "gemm dtype=f32 m=8192 n=8192 k=8192"), "cublaslt");
}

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
    gemm(context(), product.args(m), {.stream = stream(), .use = "cublaslt"});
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
