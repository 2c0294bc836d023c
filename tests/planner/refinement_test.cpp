#include <atomic>
#include <chrono>
#include <latch>
#include <stdexcept>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using namespace std::chrono_literals;

/// A problem or bucket can be hot from this many calls on.
constexpr int kHot = 16;

class Refinement : public MockTest {
 protected:
  void SetUp() override {
    MockTest::SetUp();
    script().offer({exact(), family()});
  }

  void repeat(Context& context, int times, std::int64_t m, const CallOptions& options = {}) const {
    for (int turn = 0; turn < times; ++turn) call(context, {.m = m}, options);
    context.wait();
  }

  /// Calls until this candidate serves. A pause of the machine can start a count over.
  bool comes_to(const std::string& candidate, Context& context, std::int64_t m,
                const CallOptions& options = {}) const {
    return eventually([&] {
      repeat(context, kHot, m, options);
      return last_candidate() == candidate;
    });
  }
};

TEST_F(Refinement, TheWorkerSwapsInABetterPlanForAHotProblem) {
  Context context = open({.refine_after = 0ms});
  repeat(context, kHot - 1, 1001);
  EXPECT_EQ(last_candidate(), "family");
  EXPECT_EQ(builds_of("exact"), 0);
  ASSERT_TRUE(comes_to("exact", context, 1001));
  repeat(context, 4 * kHot, 1001);
  EXPECT_EQ(builds_of("exact"), 1);
  EXPECT_EQ(context.stats().refinements, 1);
  const Build build = script().record().builds.back();
  EXPECT_NE(build.thread, std::this_thread::get_id());
  EXPECT_TRUE(build.preload);
  call(context, {.m = 77});
  EXPECT_EQ(last_candidate(), "family");
  EXPECT_EQ(context.stats().misses, 1);
}

Candidate slow_to_load(Candidate candidate) {
  candidate.slow_to_load = true;
  return candidate;
}

TEST_F(Refinement, ACandidateThatIsSlowToLoadWaitsForAHotProblem) {
  script().offer({slow_to_load(bucket()), family()});
  Context context = open({.refine_after = 0ms});
  for (const std::int64_t m : {100, 7, 3000, 450}) repeat(context, 1, m);
  EXPECT_EQ(builds_of("bucket"), 0);
  EXPECT_EQ(context.stats().misses, 1);
  EXPECT_TRUE(comes_to("bucket", context, 450));
  EXPECT_TRUE(comes_to("bucket", context, 100));
  call(context, {.m = 1234});
  EXPECT_EQ(last_candidate(), "family");
}

TEST_F(Refinement, AMissAsksNoProviderThatCouldNotServeIt) {
  script().offer({family()});
  rival_script().offer({slow_to_load(bucket())});
  Context context = open({.refine_after = 0ms});
  call(context);
  const auto asked = rival_script().record().queries;
  call(context, {.b_transposed = true});
  EXPECT_EQ(context.stats().misses, 2);
  EXPECT_EQ(rival_script().record().queries, asked);
  EXPECT_TRUE(eventually([&] {
    call(context, {.b_transposed = true});
    return context.stats().refinements == 1;
  }));

  const auto asked_to_refine = rival_script().record().queries;
  script().offer({family(Grade::preferred)});
  Context fresh = open();
  call(fresh);
  EXPECT_EQ(rival_script().record().queries, asked_to_refine);
}

TEST_F(Refinement, ALaterProviderIsAskedIfTheFirstChoiceIsNotBuilt) {
  Candidate failing = family(Grade::preferred);
  failing.on_build = [](const Problem&) { throw std::runtime_error("the compiler crashed"); };
  script().offer({failing});
  rival_script().offer({bucket()});
  Context context = open();
  call(context);
  EXPECT_EQ(rival_script().last_run().candidate, "bucket");
}

TEST_F(Refinement, ACandidateThatIsSlowToLoadServesAtOnceWhereNothingWouldRefine) {
  script().offer({slow_to_load(bucket()), family()});
  Context deterministic = open({.deterministic = true});
  call(deterministic);
  Context context = open();
  call(context, {}, {.cache = false});
  const Prepared prepared = context.prepare("gemm m=2..9 n=16 k=16");
  EXPECT_EQ(builds_of("family"), 0);

  script().offer({slow_to_load(bucket()), family(Grade::fallback)});
  Context without_stand_in = open();
  call(without_stand_in);
  EXPECT_EQ(last_candidate(), "bucket");
}

TEST_F(Refinement, ACoveredProblemIsRefinedOnlyOnceTheDelayHasPassed) {
  Context context = open({.refine_after = 50ms});
  call(context);
  const auto start = std::chrono::steady_clock::now();
  ASSERT_TRUE(comes_to("exact", context, 1001));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 50ms);
}

TEST_F(Refinement, ABurstForEachLengthBuildsNothingAndSparesAPreparedPlan) {
  Candidate any_length = family();
  any_length.silent = true;
  script().offer({exact(), any_length});
  Context context = open({.capacity = 2, .refine_after = 1h});
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=8 n=32 k=16");
  for (int m = 1; m <= 4096; ++m) repeat(context, 32, m);
  call(context, {.m = 8, .n = 32});
  EXPECT_EQ(last_candidate(), "exact");
  EXPECT_EQ(builds_of("exact"), 1);
  EXPECT_LE(builds_of("family"), 2) << "a size of 1 may have a plan of its own";
}

TEST_F(Refinement, AHotBucketIsRefinedThoughNoneOfItsProblemsIsHot) {
  Context context = open({.refine_after = 0ms});
  call(context);
  script().offer({bucket(), family()});
  int m = 3841;
  for (; m < 4096 && last_candidate() != "bucket"; ++m) repeat(context, 1, m);
  EXPECT_EQ(last_candidate(), "bucket");
  EXPECT_EQ(builds_of("bucket"), 1);
  EXPECT_EQ(context.stats().misses, 1);
}

TEST_F(Refinement, DecodingBuildsNothingPerLengthAndSparesPreparedPlans) {
  script().offer({exact(), bucket(Grade::adequate)});
  Context context = open({.capacity = 4, .refine_after = 0ms});
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1..300 n=16 k=16");
  for (int m = 1; m <= 300; ++m) repeat(context, kHot - 1, m);
  EXPECT_EQ(context.stats().builds, prepared.plan_count());
  EXPECT_EQ(context.stats().misses, 0);
}

TEST_F(Refinement, PreferredBucketsAreLeftAlone) {
  script().offer({bucket(), exact()});
  Context context = open({.refine_after = 0ms});
  sweep(context, 1000, 1001);
  const Stats before = context.stats();
  repeat(context, 4 * kHot, 1002);
  EXPECT_EQ(context.stats().queries, before.queries);
}

TEST_F(Refinement, WithNothingBetterItStopsAsking) {
  script().offer({family()});
  Context context = open({.refine_after = 0ms});
  call(context);
  repeat(context, 50 * kHot, 1001);
  // Once for the miss, and at most once each for the problem and its bucket.
  EXPECT_LE(script().record().queries, 3);
  EXPECT_EQ(context.stats().entries, 1);
  EXPECT_EQ(context.stats().refinements, 0);
}

TEST_F(Refinement, NeverEvictsABucket) {
  script().offer({exact(), bucket(Grade::adequate)});
  Context context = open({.capacity = 4, .refine_after = 0ms});
  for (const int m : {100, 201, 301}) call(context, {.m = m});
  for (const int m : {202, 203, 204}) ASSERT_TRUE(comes_to("exact", context, m));
  context.clear();
  for (const int m : {100, 201, 301, 401}) call(context, {.m = m});
  repeat(context, 4 * kHot, 202);
  for (const int m : {100, 201, 301, 401}) call(context, {.m = m});
  EXPECT_EQ(context.stats().misses, 3 + 4);
  EXPECT_EQ(builds_of("exact"), 3);
}

TEST_F(Refinement, APreparedWorkspaceStillServesAfterAHungrierPlanIsSwappedIn) {
  script().offer({needing(1 << 16, exact()), needing(512, bucket(Grade::adequate))});
  Context context = open({.refine_after = 0ms});
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1..64 n=16 k=16");
  for (const int m : {61, 64}) ASSERT_TRUE(comes_to("exact", context, m));
  const Memory memory(prepared.workspace_size());
  sweep(context, 1, 64, {.workspace = {memory.data(), prepared.workspace_size()}});
  EXPECT_EQ(context.stats().misses, 0);
}

TEST_F(Refinement, AFailureOnTheWorkerLeavesTheCallsRunning) {
  Candidate broken = exact();
  broken.on_build = [](const Problem&) { throw std::runtime_error("the compiler crashed"); };
  script().offer({broken, family()});
  Context context = open({.refine_after = 0ms});
  repeat(context, 20 * kHot, 1001);
  repeat(context, 20 * kHot, 1001);
  EXPECT_EQ(last_candidate(), "family");
  EXPECT_GE(context.stats().failed_builds, 1);
  EXPECT_LT(context.stats().failed_builds, 10);
}

TEST_F(Refinement, CallsGoOnWhileTheWorkerBuildsAndWaitDrainsIt) {
  std::atomic<bool> building = false;
  std::latch may_end(1);
  Candidate slow = exact();
  slow.on_build = [&](const Problem&) {
    building = true;
    may_end.wait();
  };
  script().offer({slow, family()});
  Context context = open({.refine_after = 0ms});
  EXPECT_TRUE(eventually([&] {
    call(context);
    return building.load();
  }));
  call(context);
  context.clear();
  call(context);
  EXPECT_EQ(last_candidate(), "family");
  may_end.count_down();
  context.wait();
  call(context);
  EXPECT_EQ(last_candidate(), "exact");
}

TEST_F(Refinement, NoneHappensInAFrozenOrDeterministicContext) {
  Context frozen = open({.refine_after = 0ms});
  call(frozen);
  frozen.freeze();
  repeat(frozen, 4 * kHot, 1001);
  Context deterministic = open({.deterministic = true, .refine_after = 0ms});
  repeat(deterministic, 4 * kHot, 1001);
  EXPECT_EQ(builds_of("exact"), 0);
}

}  // namespace
}  // namespace hotplan::mock
