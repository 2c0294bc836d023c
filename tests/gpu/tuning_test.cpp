// Tuning and plan files with the real providers.
#include <algorithm>
#include <string>

#include "support/captured_graph.hpp"
#include "support/fixture.hpp"
#include "support/stream_gate.hpp"

namespace hotplan::gpu_support {
namespace {

using GpuTuning = GpuTest;

Context incremental() { return Context({.device = "cuda", .tuning = Tuning::incremental}); }

std::ptrdiff_t timed_candidates(const Context& context, const Problem& problem) {
  return std::ranges::count_if(context.explain(problem),
                               [](const CandidateInfo& info) { return info.seconds > 0; });
}

TEST_F(GpuTuning, TurnsRunEachAccumulatingCallOnceAndNeverWaitForTheStream) {
  constexpr int kCalls = 60;
  Context tuning = incremental();
  UniformGemm product(96, 256, 32);
  product.out.fill(0);
  GemmArgs args = product.args();
  args.c = args.out;
  args.beta = 1;
  const Prepared prepared = tuning.prepare(gemm_problem(args), {.stream = stream()});
  StreamGate gate(stream());
  for (int call = 0; call < kCalls; ++call) gemm(tuning, args, {.stream = stream()});
  tuning.wait();
  EXPECT_EQ(timed_candidates(tuning, gemm_problem(args)), 0);
  EXPECT_TRUE(gate.open());
  tuning.wait();
  EXPECT_TRUE(all_are(product.out.read(), 32 * kCalls));
  EXPECT_EQ(tuning.stats().trials, 32U);
  EXPECT_GE(timed_candidates(tuning, gemm_problem(args)), 2);
}

TEST_F(GpuTuning, NothingIsTimedUnderCaptureAndTheWorkerDoesNotBreakIt) {
  Context tuning = incremental();
  UniformGemm unfinished(96, 256, 512);
  UniformGemm unplanned(40, 128, 512);
  gemm(tuning, unfinished.args(), {.stream = stream()});
  const CapturedGraph graph(stream(), [&] {
    tuning.wait();
    gemm(tuning, unfinished.args(), {.stream = stream()});
    gemm(tuning, unplanned.args(), {.stream = stream(), .tuning = Tuning::exhaustive});
  });
  EXPECT_EQ(tuning.stats().trials, 0U);
  for (const float value : {1.0F, 2.0F, 0.5F}) {
    unfinished.a.fill(value);
    unplanned.a.fill(value);
    graph.launch(stream());
    EXPECT_TRUE(all_are(unfinished.out.read(), 512 * value));
    EXPECT_TRUE(all_are(unplanned.out.read(), 512 * value));
  }
}

TEST_F(GpuTuning, ARestartFollowsTunedBucketsWithoutAQueryAndMindsAlignment) {
  const std::string family = "gemm dtype=f16 n=64 k=64 bias=1 b=transposed";
  const Envelope envelope(family + " m=60..70");
  const Prepared prepared = context().prepare(envelope, {.tuning = Tuning::exhaustive});
  EXPECT_GT(context().stats().trials, 0U);
  EXPECT_EQ(context().stats().wrong_candidates, 0U);

  Context restarted = incremental();
  EXPECT_GT(restarted.load(prepared.serialize()).loaded, 0U);
  for (int m = 60; m <= 70; ++m) {
    EXPECT_TRUE(solves(restarted, family + " m=" + std::to_string(m), {}));
  }
  restarted.wait();
  EXPECT_EQ(restarted.stats().queries + restarted.stats().trials, 0U);
  for (const char* operand : {"a", "b", "bias", "out"}) {
    EXPECT_TRUE(
        solves(restarted, family + " m=64 " + operand + "_align=2", {.tuning = Tuning::off}));
  }
}

TEST_F(GpuTuning, ACudnnPlanIsRestoredOnTheWorkerWhileFlashServes) {
  if (!kHaveCudnn) GTEST_SKIP() << "built without cuDNN";
  const std::string line = "attention dtype=bf16 heads=4 s_q=200 s_kv=200 d_qk=120";
  const std::vector<std::byte> saved = context().prepare(line).serialize();
  EXPECT_GT(saved.size(), 10'000U) << "the plan is stored whole";

  Context restarted({.device = "cuda"});
  restarted.load(saved);
  EXPECT_TRUE(solves(restarted, line, {}));
  restarted.wait();
  EXPECT_TRUE(solves(restarted, line, {}));
  const Stats stats = restarted.stats();
  EXPECT_EQ(stats.queries + stats.failed_builds, 0U);
  EXPECT_EQ(stats.restored, 2U);
  EXPECT_EQ(stats.refinements, 1U);
}

TEST_F(GpuTuning, AttentionKernelsOfBothProvidersCompete) {
  if (!kHaveCudnn) GTEST_SKIP() << "built without cuDNN";
  const Problem problem("attention dtype=bf16 heads=4 s_q=8 s_kv=2000 d_qk=64");
  EXPECT_TRUE(solves(context(), problem.line(), {.tuning = Tuning::exhaustive}));
  for (const CandidateInfo& info : context().explain(problem)) {
    EXPECT_EQ(info.seconds > 0, info.refusal.empty() && info.grade != Grade::fallback) << info.name;
  }
  EXPECT_GE(timed_candidates(context(), problem), 3);
  EXPECT_EQ(context().stats().wrong_candidates, 0U);
}

}  // namespace
}  // namespace hotplan::gpu_support
