#include <algorithm>
#include <array>

#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

class Exhaustive : public MockTest {
 protected:
  static std::vector<TuneResult> results_of(Context& context, const std::vector<Envelope>& workload,
                                            const TuneOptions& options = {}) {
    std::vector<TuneResult> results;
    tune(
        context, workload,
        [&](const TuneResult& result) {
          results.push_back(result);
          return true;
        },
        options);
    return results;
  }
  void SetUp() override {
    MockTest::SetUp();
    dtype = DType::f32;
    script().offer({timed("slow", 300), timed("2nd", 290), timed("3rd", 280), timed("4th", 270),
                    timed("fast", 100)});
  }

  const Envelope rows{"gemm dtype=f32 m=1..40 n=16 k=16"};
};

TEST_F(Exhaustive, TheFirstCallRunsOnceOnTheWinner) {
  Context context = open({.tuning = Tuning::exhaustive});
  const Stream stream;
  call(context, {}, {.stream = stream.handle()});
  EXPECT_EQ(served(stream.handle()), std::vector<std::string>{"fast"});
  EXPECT_EQ(stream.pending(), 1);
  EXPECT_EQ(ledger().live_allocations, 0);
  stream.finish();
}

TEST_F(Exhaustive, ThreadsTuneAProblemOnce) {
  Context alone = open({.tuning = Tuning::exhaustive});
  call(alone);
  Context shared = open({.tuning = Tuning::exhaustive});
  on_threads(4, [&](int) { call(shared); });
  EXPECT_EQ(shared.stats().trials, alone.stats().trials);
  EXPECT_EQ(served(), std::vector<std::string>(5, "fast"));
}

TEST_F(Exhaustive, PrepareTunesEveryBucketAndCountsTheWinnersWorkspace) {
  script().offer({timed("slow", 300), needing(4096, timed("fast", 100))});
  Context context = open({.tuning = Tuning::exhaustive});
  const Prepared prepared = context.prepare(rows);
  EXPECT_GE(prepared.workspace_size(), 4096);
  const Stats before = context.stats();
  sweep(context, 1, 40);
  EXPECT_EQ(served(), std::vector<std::string>(40, "fast"));
  EXPECT_EQ(context.stats().trials, before.trials);
  EXPECT_EQ(context.stats().builds, before.builds);
}

TEST_F(Exhaustive, TuneReportsBeforeAndAfterAndDoesNothingTwice) {
  Context context = open();
  const std::vector<Envelope> workload{Envelope("gemm dtype=f32 m=8 n=16 k=16")};
  const TuneResult first = results_of(context, workload).at(0);
  const std::uint64_t trials = context.stats().trials;
  const TuneResult second = results_of(context, workload).at(0);
  for (const TuneResult& result : {first, second}) {
    EXPECT_EQ(result.before + ' ' + result.after, "mock/slow mock/fast");
    EXPECT_NEAR(result.seconds_before / result.seconds_after, 3, 1e-6);
  }
  EXPECT_FALSE(first.already_tuned);
  EXPECT_TRUE(second.already_tuned);
  EXPECT_EQ(context.stats().trials, trials);
}

TEST_F(Exhaustive, SharesSplitAWorkloadWithoutGapOrOverlap) {
  Context merged = open();
  std::vector<std::string> lines;
  for (std::size_t share = 0; share < 3; ++share) {
    Context context = open();
    for (const TuneResult& result : results_of(context, {rows, rows}, {share, 3}))
      lines.push_back(result.line);
    merged.load(context.save());
  }
  EXPECT_EQ(Names(lines.begin(), lines.end()).size(), lines.size());
  sweep(merged, 1, 40);
  EXPECT_EQ(served(), std::vector<std::string>(40, "fast"));
  EXPECT_EQ(merged.stats().queries, 0);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "share",
                         [&] { results_of(merged, {rows}, {3, 3}); }));
}

TEST_F(Exhaustive, StoppingEarlyKeepsWhatIsFinished) {
  Context context = open();
  tune(context, std::array{rows}, [](const TuneResult& result) { return result.index < 2; });
  Context resumed = open();
  resumed.load(context.save());
  EXPECT_EQ(std::ranges::count(results_of(resumed, {rows}), true, &TuneResult::already_tuned), 3);
}

TEST_F(Exhaustive, ATraceOfManySizesIsTunedAsBuckets) {
  std::vector<Envelope> trace;
  for (int m = 200; m < 240; ++m) trace.emplace_back(gemm_problem(args_of({.m = m})));
  Context context = open();
  EXPECT_LT(results_of(context, trace).size(), 5);
  sweep(context, 200, 239);
  EXPECT_EQ(served(), std::vector<std::string>(40, "fast"));
}

TEST_F(Exhaustive, AboveTheScratchCapTheDefaultStaysAndExplainSaysWhy) {
  for (const Tuning mode : {Tuning::incremental, Tuning::exhaustive}) {
    Context context = open({.tuning = mode, .tuning_scratch = 100});
    settle(context, [&] { call(context); });
    const CandidateInfo info = explained(context, gemm_problem(args_of({})), "slow");
    EXPECT_TRUE(info.current);
    EXPECT_NE(info.remark.find("tuning_scratch of 100"), std::string::npos) << info.remark;
    EXPECT_EQ(ledger().allocations, 0);
  }
}

TEST_F(Exhaustive, WithoutMemoryForScratchTheCallStillRuns) {
  limit_allocations(0);
  Context context = open({.tuning = Tuning::exhaustive});
  call(context);
  EXPECT_EQ(served(), std::vector<std::string>{"slow"});
  EXPECT_TRUE(
      explained(context, gemm_problem(args_of({})), "slow").remark.starts_with("not tuned"));
}

TEST_F(Exhaustive, NothingIsTimedUnderCapture) {
  Context context = open({.tuning = Tuning::exhaustive});
  const Stream stream;
  stream.begin_capture();
  call(context, {}, {.stream = stream.handle()});
  context.prepare(rows, {.stream = stream.handle()});
  stream.end_capture();
  EXPECT_EQ(ledger().recorded_events, 0);
  call(context);
  EXPECT_EQ(last_candidate(), "fast");
}

TEST_F(Exhaustive, NothingIsTimedInAFrozenOrDeterministicContext) {
  Context frozen = open({.tuning = Tuning::exhaustive});
  call(frozen, {}, {.tuning = Tuning::off});
  frozen.freeze();
  for (Context context : {frozen, open({.tuning = Tuning::exhaustive, .deterministic = true})}) {
    call(context);
    context.prepare(rows);
    EXPECT_TRUE(
        fails_with(ErrorCode::unsupported, "the context is", [&] { results_of(context, {rows}); }));
  }
  EXPECT_EQ(ledger().recorded_events, 0);
}

TEST_F(Exhaustive, AStridedTensorIsNeitherMisSizedNorOverrun) {
  constexpr float kSentinel = -7;
  const Memory ones(512 * sizeof(float));
  const Memory out(32 * 6 * sizeof(float));
  std::fill_n(ones.data<float>(), 512, 1.0F);
  std::fill_n(out.data<float>(), 32 * 6, kSentinel);
  Context context = open({.tuning = Tuning::exhaustive});
  gemm(context, {.a = Tensor(ones.data<float>(), {4, 8, 16}, {16, 64, 1}),
                 .b = Tensor(ones.data<float>(), {4, 16, 4}),
                 .out = Tensor(out.data<float>(), {4, 8, 4}, {48, 6, 1})});
  EXPECT_EQ(last_candidate(), "fast");
  EXPECT_EQ(context.stats().wrong_candidates, 0);
  for (int at = 0; at < 32 * 6; ++at) EXPECT_EQ(out.data<float>()[at], at % 6 < 4 ? 16 : kSentinel);
}

}  // namespace
}  // namespace hotplan::mock
