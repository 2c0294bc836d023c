#include <hotplan/sdk/provider.hpp>

#include <stdexcept>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using Choice = MockTest;

Candidate failing(int times, Candidate candidate) {
  candidate.on_build = [left = std::make_shared<int>(times)](const Problem&) {
    if ((*left)-- > 0) throw std::runtime_error("the compiler crashed");
  };
  return candidate;
}

/// In order, with a star on the current one and brackets round a refusal.
std::string explained(const Context& context, const char* line, const CallOptions& options = {}) {
  std::string text;
  for (const CandidateInfo& info : context.explain(hotplan::Problem(line), options)) {
    const std::string name = info.provider + '/' + info.name + (info.current ? "*" : "");
    text += (text.empty() ? "" : " ") + (info.refusal.empty() ? name : '[' + name + ']');
  }
  return text;
}

constexpr const char* kLine = "gemm dtype=bf16 m=8 n=16 k=16";

TEST_F(Choice, GradeComesBeforeProviderAndProviderBeforeItsOwnOrder) {
  script().offer({{"c", Grade::adequate}, {"a"}, {"b"}});
  rival_script().offer({{"e", Grade::adequate}, {"d"}});
  Context context = open();
  EXPECT_EQ(explained(context, kLine), "mock/a* mock/b rival/d mock/c rival/e mock/general");
  call(context);
  EXPECT_EQ(last_candidate(), "a");

  Context reordered = open({.providers = {provider_path("working/rival")}});
  call(reordered);
  EXPECT_EQ(rival_script().last_run().candidate, "d");
}

TEST_F(Choice, ExplainGivesReasonsAndBuildsNothing) {
  script().offer({{.name = "picky", .takes = [](const Problem&) { return false; }}});
  const Context context = open();
  EXPECT_EQ(explained(context, kLine), "mock/general* [mock/picky] [rival/]");
  EXPECT_EQ(context.explain(hotplan::Problem(kLine)).at(1).refusal, "the script rules it out");
  EXPECT_EQ(context.stats().builds, 0);
  EXPECT_EQ(context.stats().entries, 0);
  EXPECT_EQ(paths(context), "0h 0c 0m");
}

TEST_F(Choice, ExplainStarsWhatIsCached) {
  script().offer({{"old"}});
  Context context = open();
  call(context);
  script().offer({{"new"}, {"old"}});
  EXPECT_EQ(explained(context, kLine), "mock/new mock/old* mock/general [rival/]");
}

TEST_F(Choice, ExplainHonoursUse) {
  rival_script().offer({{"a"}, {"b"}});
  EXPECT_EQ(explained(open(), kLine, {.use = "rival"}), "rival/a* rival/b");
}

TEST_F(Choice, AFallbackNeverCovers) {
  Candidate large_only = exact();
  large_only.takes = [](const Problem& problem) { return m_of(problem) > 8; };
  script().offer({large_only});
  Context context = open();
  call(context, {.m = 8});
  EXPECT_EQ(last_candidate(), "general");
  call(context, {.m = 9});
  EXPECT_EQ(last_candidate(), "exact");
  call(context, {.m = 7});
  EXPECT_EQ(paths(context), "0h 0c 3m");
}

TEST_F(Choice, UseNamesAProviderOrACandidate) {
  script().offer({family(Grade::preferred)});
  rival_script().offer({{"first"}, {"second"}});
  Context context = open();
  call(context);
  call(context, {}, {.use = "rival"});
  EXPECT_EQ(rival_script().last_run().candidate, "first");
  call(context, {}, {.use = "rival/second"});
  EXPECT_EQ(rival_script().last_run().candidate, "second");
  call(context, {}, {.use = "mock/general"});
  EXPECT_EQ(last_candidate(), "general");
  call(context);
  EXPECT_EQ(last_candidate(), "family");
}

TEST_F(Choice, UseThatNothingMeetsIsAnErrorAndWritesNothing) {
  Context context = open();
  const Product product;
  for (const char* use : {"nobody", "rival", "mock/nothing"}) {
    EXPECT_TRUE(
        fails_with(ErrorCode::unsupported, use, [&] { product.run(context, {.use = use}); }));
  }
  EXPECT_TRUE(product.untouched());
  EXPECT_EQ(context.stats().entries, 0);
}

TEST_F(Choice, ADeclinedBuildPassesToTheNextCandidateForGood) {
  script().offer({{.name = "shy", .on_build = [](const Problem&) { throw sdk::Declined("no"); }},
                  {"willing"}});
  Context context = open();
  call(context);
  call(context);
  EXPECT_EQ(last_candidate(), "willing");
  EXPECT_EQ(paths(context), "1h 0c 1m");
  EXPECT_EQ(context.stats().failed_builds, 0);
}

TEST_F(Choice, AFailedBuildLeavesNoEntryAndTheCallStillRuns) {
  script().offer({failing(1, exact())});
  Context context = open();
  const Product product;
  product.run(context);
  EXPECT_TRUE(product.correct());
  EXPECT_EQ(context.stats().entries, 0);
  EXPECT_EQ(context.stats().failed_builds, 1);
  product.run(context);
  EXPECT_EQ(last_candidate(), "exact");
}

TEST_F(Choice, ABuildThatAlwaysFailsIsNotTriedOnEveryCall) {
  script().offer({failing(1000, bucket())});
  Context context = open();
  for (int turn = 0; turn < 10; ++turn) sweep(context, 200, 210);
  const Stats settled = context.stats();
  for (int turn = 0; turn < 10; ++turn) sweep(context, 200, 210);
  EXPECT_EQ(context.stats().misses, settled.misses);
}

TEST_F(Choice, AFailureOfTheOnlyAllowedCandidateIsReported) {
  script().offer({failing(1, exact())});
  Context context = open();
  const auto run = [&] { call(context, {}, {.use = "mock/exact"}); };
  EXPECT_TRUE(fails_with(ErrorCode::provider_failure, "the compiler crashed", run));
  run();
  EXPECT_EQ(last_candidate(), "exact");
}

TEST_F(Choice, AFailedLaunchIsReported) {
  script().offer({needing(512, {.name = "broken", .flaw = Flaw::launch_fails})});
  Context context = open();
  EXPECT_TRUE(fails_with(ErrorCode::provider_failure, "mock/broken", [&] { call(context); }));
}

TEST_F(Choice, ADeclinedLaunchTakesTheGeneralPathUnlessUseForbidsIt) {
  script().offer({needing(512, {.name = "picky", .flaw = Flaw::launch_declines})});
  Context context = open();
  const Product product;
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "not this alpha",
                         [&] { product.run(context, {.use = "mock/picky"}); }));
  product.run(context);
  EXPECT_EQ(last_candidate(), "general");
  EXPECT_TRUE(product.correct());
}

TEST_F(Choice, ADeclinedEdgeOfASplitGemmAddsToOutOnlyOnce) {
  const auto for_columns = [](std::int64_t n, Candidate candidate) {
    candidate.takes = [n](const Problem& problem) { return problem.sizes[HOTPLAN_GEMM_N] == n; };
    return candidate;
  };
  script().offer(
      {for_columns(64, {"bulk"}), for_columns(13, flawed(Flaw::launch_declines, {"edge"}))});
  const Envelope envelope("gemm m=8 n=77 k=8 tf32=1 b=strides:80,1 out=strides:80,1 c=out beta=2");
  const ContextOptions options{.providers = {provider_path("extra/copier")}};
  Context planned = open(options);
  Context restarted = open(options);
  restarted.load(planned.prepare(envelope).serialize());
  for (Context context : {planned, restarted}) {
    const Prepared prepared = context.prepare(envelope);
    context.freeze();
    script().note([](Record& record) { record.runs.clear(); });
    EXPECT_EQ(Sample(context, envelope).check(context).failure, "");
    EXPECT_EQ(served(), (std::vector<std::string>{"bulk", "general"}));
  }
  EXPECT_EQ(restarted.stats().restored, 1);
}

TEST_F(Choice, AFailedPrepareLeavesNothingPinned) {
  Candidate small_only = exact();
  small_only.takes = [](const Problem& problem) { return m_of(problem) < 8; };
  rival_script().offer({small_only});
  Context context = open();
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "m=8",
                         [&] { context.prepare("gemm m=2,4,8 n=16 k=16", {.use = "rival"}); }));
  EXPECT_EQ(context.stats().pinned, 0);
}

TEST_F(Choice, PrepareOutlastsAPassingFailure) {
  script().offer({failing(1, bucket())});
  Context context = open();
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1..40 n=16 k=16");
  sweep(context, 1, 40);
  EXPECT_EQ(context.stats().misses, 0);
  EXPECT_EQ(builds_of("general"), 0);
}

TEST_F(Choice, AFrozenContextTakesTheGeneralPathAndCountsIt) {
  script().offer({exact()});
  Context context = open();
  call(context);
  context.freeze();
  const Stats before = context.stats();
  const Product product;
  product.run(context);
  product.run(context, {.cache = false});
  EXPECT_TRUE(product.correct());
  EXPECT_EQ(last_candidate(), "general");
  EXPECT_EQ(context.prepare("gemm m=1..9 n=3 k=3").plan_count(), 0);
  call(context);
  EXPECT_EQ(last_candidate(), "exact");
  EXPECT_EQ(paths(context), "1h 0c 3m");
  EXPECT_EQ(context.stats().builds, before.builds);
  EXPECT_EQ(context.stats().queries, before.queries);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "frozen",
                         [&] { product.run(context, {.use = "mock/exact"}); }));
}

}  // namespace
}  // namespace hotplan::mock
