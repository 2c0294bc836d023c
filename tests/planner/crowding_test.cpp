// Kinds in which several sizes vary.
#include <algorithm>
#include <random>
#include <vector>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kLargestDispatched = 100;

Candidate dispatch() {
  return {.name = "dispatch", .reach = Reach::family, .accepts = [](const Problem& problem) {
            return std::ranges::max(problem.sizes) <= kLargestDispatched;
          }};
}

class Crowding : public MockTest {
 protected:
  void SetUp() override {
    MockTest::SetUp();
    script().offer({bucket(), dispatch()});
  }

  /// Calls with m, n and k from 1 to `most`, the same ones each time. Returns how many missed.
  std::uint64_t pass(Context& context, int calls, unsigned most,
                     const CallOptions& options = {}) const {
    const std::uint64_t before = context.stats().misses;
    std::mt19937 random(1);
    const auto size = [&] { return static_cast<std::int64_t>(1 + random() % most); };
    for (int turn = 0; turn < calls; ++turn) {
      call(context, {.m = size(), .n = size(), .k = size()}, options);
    }
    return context.stats().misses - before;
  }

  Context crowded(const ContextOptions& options = {}) const {
    Context context = open(options);
    pass(context, 100, kLargestDispatched);
    EXPECT_EQ(last_candidate(), "dispatch");
    return context;
  }
};

TEST_F(Crowding, BucketsCoarsenUntilTheyFitTheCache) {
  script().offer({bucket()});
  Context context = open();
  pass(context, 3000, 700);
  EXPECT_EQ(pass(context, 3000, 700), 0);
  EXPECT_EQ(context.stats().evictions, 0);
}

TEST_F(Crowding, SmallProblemsAreNotPlanned) {
  Context context = open();
  EXPECT_LE(pass(context, 2000, kLargestDispatched), 64);
  const std::uint64_t queries = context.stats().queries;
  EXPECT_EQ(pass(context, 2000, kLargestDispatched), 0);
  EXPECT_EQ(context.stats().queries, queries);
}

TEST_F(Crowding, ALargeProblemGetsABucketThatIsChosenForItsMiddle) {
  Context context = crowded();
  Candidate for_the_top = bucket();
  for_the_top.name = "top";
  for_the_top.takes = [](const Problem& problem) { return m_of(problem) > 480; };
  script().offer({for_the_top, bucket(), dispatch()});
  const std::uint64_t misses = context.stats().misses;
  for (const std::int64_t size : {264, 400, 504}) {
    call(context, {.m = size, .n = size, .k = size});
    EXPECT_EQ(last_candidate(), "bucket");
    EXPECT_EQ(m_of(script().last_run().planned), 512);
  }
  EXPECT_EQ(context.stats().misses, misses + 1);
}

TEST_F(Crowding, AModelsLayersKeepTheirFineBuckets) {
  Context context = open();
  for (int m = 1; m <= 600; m += 3) {
    for (const std::int64_t n : {16, 48, 64, 224}) {
      for (const std::int64_t k : {16, 64, 224}) call(context, {.m = m, .n = n, .k = k});
    }
  }
  for (const mock::Run& run : script().record().runs) {
    ASSERT_EQ(run.candidate, "bucket");
    ASSERT_LE(m_of(run.planned), m_of(run.problem) * 5 / 4);
  }
}

TEST_F(Crowding, ManyKindsThatFillTheCacheTogetherStopMissing) {
  Context context = open({.capacity = 64});
  std::uint64_t misses = 0;
  for (int round = 0; round < 3; ++round) {
    misses = 0;
    for (int tag = 1; tag <= 20; ++tag)
      misses += pass(context, 10, kLargestDispatched, {.tag = tag});
  }
  EXPECT_EQ(misses, 0);
}

TEST_F(Crowding, AHotProblemGetsAPlanOfItsOwn) {
  Context context = crowded({.refine_after = 0ms});
  for (const std::int64_t m : {77, 277}) {
    const auto runs_on_its_own_plan = [&] {
      call(context, {.m = m, .n = 33, .k = 55});
      context.wait();
      return last_candidate() == "bucket" && m_of(script().last_run().planned) <= m * 9 / 8;
    };
    EXPECT_FALSE(runs_on_its_own_plan()) << m;
    EXPECT_TRUE(eventually(runs_on_its_own_plan)) << m;
  }
}

TEST_F(Crowding, AHotProblemGetsAFineBucketAfterARestartToo) {
  Context first = crowded();
  const Call hot{.m = 277, .n = 304, .k = 304};
  call(first, hot);
  ASSERT_EQ(m_of(script().last_run().planned), 512);
  Context context = open({.refine_after = 0ms});
  context.load(first.save());
  for (int turn = 0; turn < 64; ++turn) {
    call(context, hot);
    context.wait();
  }
  EXPECT_LE(m_of(script().last_run().planned), hot.m * 9 / 8);
}

TEST_F(Crowding, ACoarseBucketThatIsAlsoPreparedIsSaved) {
  Context first = crowded();
  call(first, {.m = 277, .n = 304, .k = 304});
  const std::uint64_t builds = first.stats().builds;
  const Prepared prepared = first.prepare("gemm dtype=bf16 m=512 n=512 k=512");
  ASSERT_EQ(first.stats().builds, builds);
  EXPECT_EQ(open().load(prepared.serialize()).loaded, 1);
}

TEST_F(Crowding, AShapeThatItsCoarseBucketRefusesIsDispatched) {
  Context context = crowded();
  Candidate fussy = bucket();
  fussy.accepts = [](const Problem& problem) { return m_of(problem) != 300; };
  script().offer({fussy, dispatch()});
  call(context, {.m = 301, .n = 304, .k = 304});
  const std::uint64_t misses = context.stats().misses;
  call(context, {.m = 300, .n = 304, .k = 304});
  EXPECT_EQ(last_candidate(), "dispatch");
  EXPECT_EQ(context.stats().misses, misses);
}

TEST_F(Crowding, UseAndACallersWorkspaceAreRespected) {
  rival_script().offer({bucket()});
  script().offer({bucket(), needing(4096, dispatch())});
  Context context = crowded();
  const Memory memory(512);
  const std::ptrdiff_t dispatched = std::ranges::count(served(), "dispatch");
  pass(context, 200, kLargestDispatched, {.use = "rival"});
  pass(context, 200, kLargestDispatched, {.use = "mock/bucket"});
  pass(context, 200, kLargestDispatched, {.workspace = {memory.data(), 512}});
  EXPECT_EQ(std::ranges::count(served(), "dispatch"), dispatched);
}

TEST_F(Crowding, AUsersProviderIsNotPassedOver) {
  host_script().offer({bucket()});
  Context context = open_host();
  const Envelope envelope("gemm m=1..20 n=1..20 k=1..20");
  Sample sample(context, envelope);
  for (int seed = 0; seed < 200; ++seed) {
    sample.select(envelope.draw(seed));
    sample.run(context);
  }
  EXPECT_EQ(host_script().record().runs.size(), 200);
}

TEST_F(Crowding, SavedChoicesAreStillFollowed) {
  const std::vector<const char*> lines{"gemm dtype=bf16 m=77 n=33 k=55",
                                       "gemm dtype=bf16 m=40..60 n=19 k=21"};
  script().offer({timed("saved", 1)});
  Context first = open();
  std::vector<Prepared> prepared;
  prepared.reserve(lines.size());
  for (const char* line : lines) prepared.push_back(first.prepare(line));
  const std::vector<std::byte> file = first.save();
  script().offer({bucket(), timed("saved", 1), dispatch()});
  Context context = crowded();
  context.load(file);
  for (const Call& saved : {Call{.m = 77, .n = 33, .k = 55}, Call{.m = 51, .n = 19, .k = 21}}) {
    call(context, saved);
    EXPECT_EQ(last_candidate(), "saved") << saved.m;
  }
}

TEST_F(Crowding, ACallThatAsksForExhaustiveTuningIsTuned) {
  dtype = DType::f32;
  Context context = crowded();
  script().offer({timed("slow", 400), timed("fast", 100), dispatch()});
  call(context, {.m = 7, .n = 3, .k = 5}, {.tuning = Tuning::exhaustive});
  EXPECT_EQ(served().back(), "fast");
}

TEST_F(Crowding, ADeterministicContextKeepsItsGrid) {
  script().offer({bucket(), needing(4096, dispatch())});
  Context context = open({.deterministic = true, .prepare_budget = 8});
  call(context, {.m = 7, .n = 9, .k = 16});
  EXPECT_EQ(paths(context), "0h 0c 1m");
  EXPECT_EQ(context.prepare("gemm dtype=bf16 m=5 n=7 k=16").workspace_size(), 0);
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1..300 n=1..300 k=1..300");
  pass(context, 200, kLargestDispatched);
  EXPECT_EQ(builds_of("dispatch"), 0);
}

TEST_F(Crowding, APreparedDispatchPlanOutlivesClearAndAnyNumberOfKinds) {
  Context context = open({.prepare_budget = 1});
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1..300 n=1..300 k=1..300");
  context.clear();
  for (int tag = 1; tag <= 5000; ++tag) call(context, {}, {.tag = tag});
  context.freeze();
  call(context, {.m = 7, .n = 9, .k = 16});
  EXPECT_EQ(last_candidate(), "dispatch");
}

TEST_F(Crowding, AnEnvelopePastTheBudgetIsServedWithoutAMiss) {
  script().offer({bucket(), needing(4096, dispatch())});
  Context context = open({.prepare_budget = 8});
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1..300 n=1..300 k=1..300");
  EXPECT_EQ(prepared.plan_count(), 8);
  context.clear();
  const Memory memory(prepared.workspace_size());
  EXPECT_EQ(pass(context, 500, 300, {.workspace = {memory.data(), prepared.workspace_size()}}), 0);
  context.freeze();
  EXPECT_EQ(pass(context, 500, 300), 0);
}

}  // namespace
}  // namespace hotplan::mock
