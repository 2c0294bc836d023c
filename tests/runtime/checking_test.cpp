#include <map>
#include <optional>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

// The checks that every provider is held to must be able to fail.
using Checking = MockTest;

constexpr const char* kLine = "gemm m=5 n=7 k=3 c=1 beta=0";

const std::map<std::string, Flaw> kFlaws{
    {"wrong_value", Flaw::wrong_value},
    {"element_unwritten", Flaw::element_unwritten},
    {"writes_past_output", Flaw::writes_past_output},
    {"reads_unused_input", Flaw::reads_unused_input},
};

std::vector<ConformanceResult> results_of(const Candidate& candidate, const std::string& line) {
  rival_script().offer({candidate});
  Context context = open();
  std::vector<ConformanceResult> results;
  check_conformance(context, "rival", line, [&](const auto& result) { results.push_back(result); });
  return results;
}

TEST_F(Checking, ASoundCandidatePassesEverySmallF32Case) {
  Candidate sound = needing(1000, bucket());
  sound.sums_backwards = true;
  int passed = 0;
  for (const std::string& line : conformance_cases("gemm")) {
    if (!line.starts_with("gemm dtype=f32") || Envelope(line).largest().flops() > 4e5) continue;
    if (line.find("gated") != std::string::npos) continue;  // The mock does not take it.
    for (const ConformanceResult& result : results_of(sound, line)) {
      EXPECT_EQ(result.outcome, Outcome::passed) << result.line << ": " << result.detail;
      ++passed;
    }
  }
  EXPECT_GT(passed, 30);
}

TEST_F(Checking, EveryFlawFailsTheConformanceSuite) {
  std::map<std::string, Flaw> flaws = kFlaws;
  flaws["writes_past_workspace"] = Flaw::writes_past_workspace;
  flaws["launch_fails"] = Flaw::launch_fails;
  for (const auto& [name, flaw] : flaws) {
    const auto results = results_of(needing(1000, {.name = name, .flaw = flaw}), kLine);
    ASSERT_EQ(results.size(), 1);
    EXPECT_EQ(results[0].outcome, Outcome::failed) << name;
    EXPECT_EQ(results[0].candidate, "rival/" + name);
    EXPECT_EQ(hotplan::Problem(results[0].line), hotplan::Problem(kLine));
    EXPECT_NE(results[0].detail, "");
  }
}

TEST_F(Checking, AWriteBetweenTheRowsOfTheOutputFails) {
  const Candidate sloppy{.name = "sloppy", .flaw = Flaw::writes_past_output};
  EXPECT_EQ(results_of(sloppy, "gemm m=5 n=7 k=3 out=strides:-9,1").at(0).outcome, Outcome::failed);
}

TEST_F(Checking, AFlawInABucketsPlanFailsACaseWithRanges) {
  const Candidate wrong{.name = "wrong", .reach = Reach::bucket, .flaw = Flaw::wrong_value};
  const auto results = results_of(wrong, "gemm m=20..40 n=7 k=3");
  EXPECT_GT(results.size(), 2);
  for (const ConformanceResult& result : results) EXPECT_EQ(result.outcome, Outcome::failed);
}

TEST_F(Checking, DecliningIsNeitherPassingNorFailing) {
  const Candidate picky{.name = "picky", .takes = [](const Problem&) { return false; }};
  for (const char* line : {kLine, "gemm m=1..9 n=7 k=3"}) {
    const ConformanceResult result = results_of(picky, line).at(0);
    EXPECT_EQ(result.outcome, Outcome::declined);
    EXPECT_NE(result.detail.find("the script rules it out"), std::string::npos) << result.detail;
  }
}

TEST_F(Checking, ASampleFindsEveryFlawEvenAfterARightResult) {
  for (const auto& [name, flaw] : kFlaws) {
    script().offer({{.name = name, .flaw = flaw}});
    Context context = open();
    const Stream stream;
    Sample sample(context, Envelope(kLine));
    EXPECT_EQ(sample.check(context, {.stream = stream.handle(), .use = "mock/general"}).failure,
              "");
    EXPECT_NE(sample.check(context, {.stream = stream.handle()}).failure, "") << name;
  }
}

TEST_F(Checking, ASampleWaitsForItsRunsBeforeItFreesTheirMemory) {
  script().offer({exact()});
  Context context = open();
  Graph captured;
  const Stream first;
  std::shared_ptr<Queue> of_destroyed_stream;
  {
    Sample sample(context, Envelope(kLine));
    sample.run(context, {.stream = first.handle()});
    const Stream second;
    sample.run(context, {.stream = second.handle()});
    of_destroyed_stream = second.queue();
    second.begin_capture();
    sample.run(context, {.stream = second.handle()});
    captured = second.end_capture();
    EXPECT_EQ(first.pending(), 1U);
  }
  EXPECT_EQ(first.pending(), 0U);
  finish_together({first.queue(), of_destroyed_stream});
  EXPECT_EQ(take_violations(), std::vector<std::string>());
}

TEST_F(Checking, ASampleWaitsForTheDefaultStreamOnlyIfNobodyHas) {
  script().offer({exact()});
  Context context = open();
  for (const bool waited : {false, true}) {
    std::optional<Sample> sample(std::in_place, context, Envelope(kLine));
    sample->run(context);
    if (waited) sample->synchronize();
    const int before = ledger().synchronizations;
    sample.reset();
    EXPECT_EQ(ledger().synchronizations - before, waited ? 0 : 1);
  }
}

}  // namespace
}  // namespace hotplan::mock
