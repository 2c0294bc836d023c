#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "support/conformance.hpp"
#include "support/errors.hpp"

namespace hotplan::test {
namespace {

constexpr const char* kWithConstant = "rms_norm rows=3 width=40 weight=1 epsilon=0.001";
constexpr std::string_view kWhy =
    "epsilon is a runtime scalar, which needs provider ABI version 2, but it states 1";

class AbiVersions : public testing::Test {
 public:
  /// Normalizes {3, 4}, whose mean square is 12.5, and returns what becomes of the 3.
  float call(double epsilon, const CallOptions& options = {}) {
    std::array x{3.F, 4.F};
    rms_norm(context,
             {.x = Tensor(x.data(), {2}), .out = Tensor(x.data(), {2}), .epsilon = epsilon},
             options);
    return x[0];
  }

  std::string chosen_for(const Problem& problem) const {
    for (const CandidateInfo& candidate : context.explain(problem)) {
      if (candidate.current) return candidate.provider;
    }
    return {};
  }

  Context context{{.device = "cpu", .providers = {PROVIDER_V1, PROVIDER_V2}}};
};

TEST_F(AbiVersions, AreListed) {
  EXPECT_EQ(context.providers().at(0).abi_version, 1);
  EXPECT_EQ(context.providers().at(1).abi_version, 2);
}

TEST_F(AbiVersions, TheFirstServesAProblemOfConstants) {
  Sample sample(context, Envelope(kWithConstant));
  EXPECT_EQ(chosen_for(Problem(kWithConstant)), "v1");
  EXPECT_EQ(sample.check(context).failure, "");
  EXPECT_EQ(sample.check(context, {.use = "v1"}).failure, "");
}

TEST_F(AbiVersions, ADirectCallPassesOverTheFirstAndExplainSaysWhy) {
  context.prepare("rms_norm rows=1 width=2 x=out epsilon=0.001");
  EXPECT_FLOAT_EQ(call(3.5), 0.75F);
  EXPECT_EQ(context.stats().failed_builds, 0);
  const Problem direct("rms_norm rows=1 width=2 x=out");
  EXPECT_EQ(chosen_for(direct), "v2");
  const std::vector<CandidateInfo> infos = context.explain(direct);
  const auto refused = std::ranges::find(infos, "v1", &CandidateInfo::provider);
  ASSERT_NE(refused, infos.end());
  EXPECT_EQ(refused->refusal, kWhy);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, kWhy, [&] { call(3.5, {.use = "v1"}); }));
}

TEST_F(AbiVersions, TheSecondTakesANewValueWithoutANewPlan) {
  EXPECT_FLOAT_EQ(call(3.5, {.use = "v2"}), 0.75F);
  EXPECT_FLOAT_EQ(call(12.5, {.use = "v2"}), 0.6F);
  EXPECT_EQ(context.stats().builds, 1);
}

TEST_F(AbiVersions, AProviderThatDoesNotKnowTf32ForAttentionStillServesCallsThatAllowIt) {
  const Envelope problem("attention s_q=1 s_kv=1 d_qk=3 d_v=1");
  EXPECT_EQ(Sample(context, problem).check(context, {.tf32 = true, .use = "v2"}).failure, "");
}

TEST_F(AbiVersions, TheConformanceSuiteChecksBothOnTheSameCases) {
  const auto passes_of = [&](const char* provider) {
    std::size_t passed = 0;
    for (const std::string& line : conformance_cases("rms_norm")) {
      if (line.find(" dtype=f32") == std::string::npos) continue;
      passed += count_passes(context, provider, line);
    }
    return passed;
  };
  const std::size_t passed = passes_of("v1");
  EXPECT_GT(passed, 30);
  EXPECT_EQ(passed, passes_of("v2"));
}

}  // namespace
}  // namespace hotplan::test
