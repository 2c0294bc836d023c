#include <gtest/gtest.h>
#include <hotplan/conformance.hpp>
#include <hotplan/hotplan.hpp>

#include <map>
#include <random>
#include <string>
#include <vector>

#include "support/conformance.hpp"

namespace hotplan {
namespace {

class BlasLtEngine : public ::testing::Test {
 protected:
  void check(const std::string& line) { passed += test::count_passes(context, "fake", line); }

  /// The candidates' names, or the refusal.
  std::string offered(const std::string& words) const {
    std::string text;
    for (const CandidateInfo& info : context.explain(Problem("gemm " + words), {.use = "fake"})) {
      text += (text.empty() ? "" : " ") + info.name + info.refusal;
    }
    return text;
  }

  Context context{{.device = "cpu", .providers = {FAKE_BLASLT}}};
  std::size_t passed = 0;
};

TEST_F(BlasLtEngine, PassesTheSmallConformanceCases) {
  for (const std::string& line : conformance_cases("gemm")) {
    if (Envelope(line).largest().flops() < 3e5) check(line);
  }
  EXPECT_GT(passed, 60);
}

TEST_F(BlasLtEngine, RunsEveryMixOfLayoutsAndEpilogues) {
  const std::vector<std::vector<std::string>> choices{
      {"m=1", "m=4", "m=7"},
      {"n=1", "n=5", "n=8"},
      {"k=1", "k=3", "k=8"},
      {"batch=1", "batch=3"},
      {"", "a=transposed", "a=shared", "a=strides:108,12,1", "a_align=4"},
      {"", "b=transposed", "b=shared_transposed", "b=strides:101,1,9"},
      {"", "out=transposed", "out=strides:110,11,1", "out=order:1,0,2"},
      {"", "c=1", "c=out", "c=transposed", "c=shared", "c=strides:0,1", "c=strides:1,0",
       "c=strides:-20,2", "c=1 beta=0", "c=out beta=0", "c=strides:0,1 beta=0"},
      {"", "bias=1", "bias=1 bias_align=4", "bias=strides:2", "bias=strides:0", "bias=strides:-1"},
      {"", "activation=relu", "activation=gelu_tanh", "activation=gelu_tanh tf32=1",
       "activation=gelu", "activation=silu"},
  };
  std::mt19937 random(1);
  for (int turn = 0; turn < 400; ++turn) {
    std::string line = "gemm";
    for (const auto& words : choices) line += ' ' + words[random() % words.size()];
    check(line);
  }
  EXPECT_GT(passed, 700);
}

TEST_F(BlasLtEngine, OffersOnlyWhatWillBuildAndEachOnce) {
  EXPECT_EQ(offered("m=8 n=8 k=8"), "wide split plain");
  EXPECT_EQ(offered("m=1 n=8 k=8"), "split plain");
  EXPECT_EQ(offered("m=8 n=8 k=7"), "split plain");
  EXPECT_EQ(offered("m=8 n=8 k=8 workspace_limit=2048"), "wide plain");
}

TEST_F(BlasLtEngine, DeclinesWithAReason) {
  for (const auto& [words, reason] : std::map<std::string, std::string>{
           {"m=8 n=8 k=0", "k is 0"},
           {"m=8 n=8 k=8 dtype=f16", "no algorithm"},
           {"m=8 n=8 k=8 a=strides:20,2", "a or b"},
           {"m=8 n=8 k=8 out=strides:-8,1", "out is neither"},
           {"m=3000000000 n=8 k=8", "2^31"},
           {"batch=2 batch2=3 m=8 n=8 k=8 a=order:1,2,3", "batch"},
       }) {
    EXPECT_NE(offered(words).find(reason), std::string::npos) << words << ": " << offered(words);
  }
}

TEST_F(BlasLtEngine, LooksFurtherIfTheOneAlgorithmWantedIsRefusedAtMOfOne) {
  Sample sample(context, Envelope("gemm m=1 n=8 k=8"));
  EXPECT_EQ(sample.check(context, {.cache = false, .use = "fake"}).failure, "");
}

TEST_F(BlasLtEngine, ABucketRefusesASmallerShapeThatNeedsMoreWorkspace) {
  const CallOptions options{.use = "fake/split"};
  const Envelope envelope("gemm m=1..40 n=8 k=8 bias=1");
  const Prepared prepared = context.prepare(envelope, options);
  Sample sample(context, envelope);
  for (int m = 1; m <= 40; ++m) {
    sample.select(Problem("gemm n=8 k=8 bias=1 m=" + std::to_string(m)));
    EXPECT_EQ(sample.check(context, options).failure, "") << m;
  }
  // Only m=35, whose bucket is m=36.
  EXPECT_EQ(context.stats().envelope_rejects, 1);
  EXPECT_EQ(context.stats().misses, 1);
}

TEST_F(BlasLtEngine, BucketsAcceptEverySizeOfAnEnvelope) {
  const Envelope envelope("gemm m=1..50 n=8 k=1..20 a=transposed c=out bias=1 activation=silu");
  const CallOptions options{.use = "fake", .workspace_limit = 0};
  const Prepared prepared = context.prepare(envelope, options);
  Sample sample(context, envelope);
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    sample.select(envelope.draw(seed));
    EXPECT_EQ(sample.check(context, options).failure, "") << envelope.draw(seed).line();
  }
  EXPECT_EQ(context.stats().misses, 0);
}

}  // namespace
}  // namespace hotplan
