// Which plan serves attention when: hotplan's kernels at once, and cuDNN for what stays hot.
#include <cmath>
#include <string>
#include <thread>
#include <vector>

#include "support/captured_graph.hpp"
#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

// A head size at which cuda/hopper is not preferred.
const std::string kFamily = "attention dtype=bf16 heads=8 kv_heads=2 d_qk=120 causal=bottom_right";
const std::string kPrompt = kFamily + " s_q=300 s_kv=300";

std::string current_candidate(const Context& context, const std::string& line) {
  for (const CandidateInfo& info : context.explain(Problem(line))) {
    if (info.current) return info.provider + "/" + info.name;
  }
  return "none";
}

/// The best that this GPU has for a prompt.
std::string own_kernel(const Context& context) {
  const bool hopper =
      context.explain(Problem(kPrompt + " use=cuda/hopper")).front().refusal.empty();
  return hopper ? "cuda/hopper" : "cuda/flash";
}

using AttentionPlanning = GpuTest;

class AttentionOnCudnn : public GpuTest {
 protected:
  void SetUp() override {
    if (!kHaveCudnn) GTEST_SKIP() << "built without cuDNN";
    GpuTest::SetUp();
  }
};

TEST_F(AttentionPlanning, OnePlanCoversEveryPromptAndAnotherEveryShortOne) {
  Sample sample(context(), Envelope(kFamily + " s_q=2..200 s_kv=s_q"));
  for (int length = 200; length >= 2; --length) {
    sample.select(Problem(kFamily + " s_kv=s_q s_q=" + std::to_string(length)));
    sample.run(context());
  }
  EXPECT_EQ(context().stats().builds, 2U);
  EXPECT_EQ(current_candidate(context(), kFamily + " s_q=17 s_kv=17"), own_kernel(context()));
  EXPECT_EQ(current_candidate(context(), kFamily + " s_q=16 s_kv=16"), "cuda/decode");
}

TEST_F(AttentionPlanning, AGrowingCacheBuildsOnePlanHoweverHotItsLengthsGet) {
  Context eager({.device = "cuda", .refine_after = {}});
  Sample sample(eager, Envelope(kFamily + " s_q=1 s_kv=2..300"));
  for (int keys = 2; keys <= 300; ++keys) {
    sample.select(Problem(kFamily + " s_q=1 s_kv=" + std::to_string(keys)));
    for (int layer = 0; layer < 32; ++layer) sample.run(eager);
  }
  eager.wait();
  EXPECT_EQ(eager.stats().builds, 1U);
}

TEST_F(AttentionPlanning, AnEnvelopeOverBatchAndBothLengthsNeedsOneWorkspaceAndNoMoreBuilds) {
  const Envelope envelope(kFamily + " batch=1..4 s_q=1..40 s_kv=1..900");
  const Prepared prepared = context().prepare(envelope);
  EXPECT_LE(prepared.plan_count(), 16U);
  const DeviceArray<std::byte> memory(static_cast<std::int64_t>(prepared.workspace_size()));
  const CallOptions options{.workspace = {memory.data(), memory.bytes()}};
  Sample sample(context(), envelope);
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    sample.select(envelope.draw(seed));
    EXPECT_EQ(sample.check(context(), options).failure, "") << envelope.draw(seed).line();
  }
  EXPECT_EQ(context().stats().misses, 0U);
}

TEST_F(AttentionPlanning, ACapturedDecodeFollowsTheLengthsOnTheDevice) {
  constexpr std::int64_t kKeys = 4096;
  const DeviceArray<__half> ones(kKeys * 64, 1);
  const DeviceArray<__half> out(64, kNan);
  DeviceArray<std::int32_t> length(1);
  DeviceArray<__half> v(kKeys * 64, 0);
  cuda::check(cudaMemcpy(v.data(), ones.data(), 64 * sizeof(__half), cudaMemcpyDefault), "copy");
  const CapturedGraph graph(stream(), [&] {
    attention(context(),
              {.q = ones.view({1, 1, 1, 64}),
               .k = ones.view({1, 1, kKeys, 64}),
               .v = v.view({1, 1, kKeys, 64}),
               .kv_lengths = length.view({1}),
               .out = out.view({1, 1, 1, 64})},
              {.stream = stream()});
  });
  for (const float keys : {2.0F, 4096.0F, 512.0F}) {
    length.fill(keys);
    graph.launch(stream());
    EXPECT_TRUE(all_are(out.read(), 1 / keys));
  }
}

TEST_F(AttentionOnCudnn, AHotShapeIsRefinedToIt) {
  Context eager({.device = "cuda", .refine_after = {}});
  Sample sample(eager, Envelope(kPrompt));
  sample.run(eager);
  EXPECT_EQ(current_candidate(eager, kPrompt), own_kernel(eager));
  for (int call = 0; call < 20; ++call) sample.run(eager);
  eager.wait();
  EXPECT_EQ(eager.stats().refinements, 1U);
  EXPECT_EQ(current_candidate(eager, kPrompt), "cudnn/sdpa");
  EXPECT_EQ(sample.check(eager).failure, "");
}

TEST_F(AttentionOnCudnn, AHotShapeStaysOnAKernelThatIsAsFast) {
  Context eager({.device = "cuda", .refine_after = {}});
  if (own_kernel(eager) != "cuda/hopper") GTEST_SKIP() << "needs a Hopper GPU";
  const std::string line = "attention dtype=bf16 heads=8 d_qk=128 s_q=300 s_kv=300";
  Sample sample(eager, Envelope(line));
  for (int call = 0; call < 20; ++call) sample.run(eager);
  eager.wait();
  EXPECT_EQ(eager.stats().builds, 1U);
  EXPECT_EQ(current_candidate(eager, line), "cuda/hopper");
}

TEST_F(AttentionOnCudnn, AFixedPrepareBuildsItOnceForEveryScale) {
  const Prepared prepared = context().prepare(kPrompt);
  const Prepared again = context().prepare(kPrompt);
  EXPECT_EQ(current_candidate(context(), kPrompt), "cudnn/sdpa");
  // Two keys with scores 0 and 120, and values 0 and 1: a query gets sigmoid(120 * scale).
  DeviceArray<__half> rows(240);
  std::vector<__half> pattern(240, __half(1.0F));
  std::fill_n(pattern.begin(), 120, __half(0.0F));
  rows.tile(pattern);
  const DeviceArray<__half> q(20 * 120, 1);
  const DeviceArray<__half> out(20 * 120, kNan);
  AttentionArgs args{.q = q.view({1, 1, 20, 120}),
                     .k = rows.view({1, 1, 2, 120}),
                     .v = rows.view({1, 1, 2, 120}),
                     .out = out.view({1, 1, 20, 120})};
  const Prepared small = context().prepare(attention_problem(args));
  for (const double scale : {0.01, 0.03, 0.0, -0.02}) {
    args.scale = scale;
    attention(context(), args);
    EXPECT_NEAR(out.read().back(), 1 / (1 + std::exp(-120 * scale)), 2e-3) << scale;
    if (scale > 0) {
      EXPECT_EQ(context().stats().builds, 2U);
    }
  }
}

TEST_F(AttentionOnCudnn, ThreadsShareItsPlan) {
  const Prepared prepared = context().prepare(kPrompt);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      const cuda::PrivateStream own;
      Sample sample(context(), Envelope(kPrompt), seed);
      for (int call = 0; call < 200; ++call) sample.run(context(), {.stream = own.get()});
      EXPECT_EQ(sample.check(context(), {.stream = own.get()}).failure, "");
    });
  }
}

TEST_F(AttentionOnCudnn, ACapturedGraphOutlivesItsPlansContext) {
  const DeviceArray<__half> ones(200 * 120, 1);
  DeviceArray<__half> v(200 * 120, 0);
  const DeviceArray<__half> out(200 * 120, kNan);
  const AttentionArgs args{.q = ones.view({1, 1, 200, 120}),
                           .k = ones.view({1, 1, 200, 120}),
                           .v = v.view({1, 1, 200, 120}),
                           .out = out.view({1, 1, 200, 120})};
  const CapturedGraph graph(stream(), [&] {
    Context inner({.device = "cuda"});
    attention(inner, args, {.stream = stream(), .use = "cudnn"});
  });
  for (const float value : {2.0F, -3.0F}) {
    v.fill(value);
    graph.launch(stream());
    EXPECT_TRUE(all_are(out.read(), value));
  }
}

}  // namespace
}  // namespace hotplan::gpu_support
