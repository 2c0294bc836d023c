#include <hotplan/sdk/provider.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <stdexcept>

#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

class Incremental : public MockTest {
 protected:
  static Context tuning(ContextOptions options = {}) {
    options.tuning = Tuning::incremental;
    return open(options);
  }
  static Names all_that_served() {
    const std::vector<std::string> names = served();
    return {names.begin(), names.end()};
  }
  /// Returns the candidate that serves afterwards.
  std::string winner(Context& context, const Call& shape = {},
                     const CallOptions& options = {}) const {
    settle(context, [&] { call(context, shape, options); });
    return served().back();
  }
  void SetUp() override {
    MockTest::SetUp();
    dtype = DType::f32;
    script().offer({timed("slow", 300), timed("middling", 200), timed("fast", 100)});
  }
};

TEST_F(Incremental, CandidatesTakeTurnsAndEachCallRunsOnce) {
  Context context = tuning();
  EXPECT_EQ(winner(context), "fast");
  const std::vector<std::string> names = served();
  const Stats stats = context.stats();
  EXPECT_EQ(names.size(), stats.hits + stats.covered + stats.misses);
  EXPECT_EQ(Names(&names[1], &names[4]), (Names{"slow", "middling", "fast"}));
  EXPECT_EQ(stats.trials, 3 * 8);
}

TEST_F(Incremental, ExplainShowsTheTimings) {
  Context context = tuning();
  winner(context);
  const hotplan::Problem problem = gemm_problem(args_of({}));
  EXPECT_NEAR(explained(context, problem, "slow").seconds, 300e-6, 1e-9);
  EXPECT_NEAR(explained(context, problem, "fast").seconds, 100e-6, 1e-9);
  EXPECT_TRUE(explained(context, problem, "fast").current);
  EXPECT_FALSE(explained(context, problem, "slow").current);
}

TEST_F(Incremental, AccumulatingInPlaceStaysExact) {
  for (const Tuning mode : {Tuning::incremental, Tuning::exhaustive}) {
    Context context = open({.tuning = mode});
    const Memory ones(16 * sizeof(float));
    const Memory sums(16 * sizeof(float));
    std::fill_n(ones.data<float>(), 16, 1.0F);
    std::fill_n(sums.data<float>(), 16, 0.0F);
    const Tensor in(ones.data<float>(), {4, 4});
    const Tensor out(sums.data<float>(), {4, 4});
    float expected = 0;
    settle(context, [&] {
      gemm(context, {.a = in, .b = in, .c = out, .out = out, .beta = 1});
      expected += 4;
    });
    EXPECT_EQ(std::count(sums.data<float>(), sums.data<float>() + 16, expected), 16);
    EXPECT_EQ(served().back(), "fast");
  }
}

TEST_F(Incremental, NeverWaitsForTheCallersStream) {
  Context context = tuning();
  const Stream stream;
  const auto on_stream = [&] { call(context, {}, {.stream = stream.handle()}); };
  settle(context, on_stream);
  EXPECT_EQ(stream.pending(), served(stream.handle()).size());
  EXPECT_EQ(served(stream.handle()).back(), "slow");
  stream.finish();
  // Without wait(): the calls themselves must notice that the timers have stopped.
  EXPECT_TRUE(eventually([&] {
    on_stream();
    return served(stream.handle()).back() == "fast";
  }));
  stream.finish();
}

TEST_F(Incremental, TheCountIsTheCallsElseTheContextsElseFour) {
  script().offer({timed("1st", 600), timed("2nd", 500), timed("3rd", 400), timed("4th", 300),
                  timed("5th", 200)});
  Context plain = tuning();
  EXPECT_EQ(winner(plain), "4th");
  Context two = tuning({.candidates = 2});
  EXPECT_EQ(winner(two), "2nd");
  EXPECT_EQ(winner(two, {}, {.tag = 1, .candidates = 5}), "5th");
  EXPECT_EQ(winner(two, {}, {.tag = 2, .candidates = 1}), "1st");
}

TEST_F(Incremental, ACallOverridesTheContextsMode) {
  Context off = open();
  EXPECT_EQ(winner(off), "slow");
  EXPECT_EQ(winner(off, {}, {.tuning = Tuning::incremental}), "fast");
  Context on = tuning();
  EXPECT_EQ(winner(on, {}, {.tuning = Tuning::off}), "slow");
}

TEST_F(Incremental, EveryProviderCompetes) {
  rival_script().offer({timed("outsider", 50)});
  Context context = tuning({.candidates = 2});
  winner(context);
  EXPECT_TRUE(explained(context, gemm_problem(args_of({})), "outsider").current);
}

TEST_F(Incremental, ABucketIsTunedOverCallsOfDifferentSizes) {
  Context context = tuning();
  const Prepared prepared = context.prepare("gemm dtype=f32 m=129..136 n=16 k=16");
  settle(context, [&] { sweep(context, 129, 131); });
  const Stats before = context.stats();
  call(context, {.m = 134});
  EXPECT_EQ(last_candidate(), "fast");
  EXPECT_EQ(context.stats().trials, before.trials);
  EXPECT_EQ(context.stats().builds, before.builds);
}

TEST_F(Incremental, ALearnedBucketIsTunedToo) {
  Context context = tuning();
  call(context, {.m = 8});
  EXPECT_EQ(winner(context, {.m = 99}), "fast");
  call(context, {.m = 101});
  EXPECT_EQ(last_candidate(), "fast");
}

TEST_F(Incremental, ThreadsAndStreamsShareTheTrials) {
  script().offer({needing(512, timed("slow", 300)), needing(1024, timed("fast", 100))});
  Context context = tuning();
  on_threads(4, [&](int number) {
    const Stream stream;
    Product product({}, number);
    settle(context, [&] {
      product.fill(number);
      product.run(context, {.stream = stream.handle()});
      stream.finish();
      EXPECT_TRUE(product.correct());
    });
  });
  Product().run(context);
  EXPECT_EQ(served().back(), "fast");
  EXPECT_EQ(context.stats().trials, 2 * 8);
}

TEST_F(Incremental, OnlyPlansThatFitTheCallersWorkspaceTakePart) {
  script().offer(
      {timed("slow", 300), needing(512, timed("fits", 200)), needing(4096, timed("greedy", 100))});
  Context context = tuning();
  const Memory memory(1024);
  EXPECT_EQ(winner(context, {}, {.workspace = {memory.data<void>(), 1024}}), "fits");
  EXPECT_EQ(script().last_run().workspace, memory.data<void>());
  EXPECT_EQ(all_that_served(), (Names{"slow", "fits"}));
  EXPECT_EQ(context.stats().workspace_bytes, 0);
}

TEST_F(Incremental, AWinnerTooLargeForALaterWorkspaceGivesWay) {
  script().offer({timed("slow", 300), needing(4096, timed("greedy", 100))});
  Context context = tuning();
  EXPECT_EQ(winner(context), "greedy");
  const Memory memory(1024);
  EXPECT_EQ(winner(context, {}, {.workspace = {memory.data<void>(), 1024}}), "slow");
}

TEST_F(Incremental, TheDefaultStaysUnlessItLosesByMoreThanTheNoise) {
  Candidate noisy = timed("noisy", 0);
  noisy.microseconds = [launches = std::make_shared<std::atomic<int>>()] {
    return std::array{80.0, 85.0, 130.0}[(*launches)++ % 3];
  };
  script().offer({timed("default", 100), timed("barely", 99), noisy});
  Context context = tuning();
  EXPECT_EQ(winner(context), "default");
  EXPECT_LT(explained(context, gemm_problem(args_of({})), "noisy").seconds, 90e-6);
}

class FailingChallenger : public Incremental {
 protected:
  /// Its challenger has passed the check, and throws `error` at the next `failures` launches.
  template <class Thrown>
  Context checked(const Thrown& error, int failures, const GemmArgs& args) {
    Candidate fast = needing(4096, timed("fast", 0));
    fast.microseconds = [this, error] { return failures_left_-- > 0 ? throw Thrown(error) : 100; };
    script().offer({timed("slow", 300), fast});
    failures_left_ = 0;
    Context context = tuning();
    gemm(context, args);
    context.wait();
    failures_left_ = failures;
    return context;
  }
  /// Returns the candidate that serves in the end.
  static std::string serve_all(Context& context) {
    settle(context, [&] {
      const Product product;
      product.run(context);
      EXPECT_TRUE(product.correct());
    });
    EXPECT_FALSE(all_that_served().contains("general"));
    return last_candidate();
  }

 private:
  std::atomic<int> failures_left_ = 0;
};

TEST_F(FailingChallenger, TheDefaultServesAndItGetsAnotherTurn) {
  Context declining = checked(sdk::Declined("not this alpha"), 2, Product().args());
  EXPECT_EQ(serve_all(declining), "fast");
  EXPECT_EQ(declining.stats().trials, 2 * 8);
  Context failing = checked(std::runtime_error("the launch was refused"), 2, Product().args());
  EXPECT_EQ(serve_all(failing), "fast");
}

TEST_F(FailingChallenger, NorIsItOutForLackingWorkspaceOnce) {
  Context context = checked(std::runtime_error("unused"), 0, Product().args());
  limit_allocations(1000);
  for (int turn = 0; turn < 2; ++turn) Product().run(context);
  EXPECT_EQ(context.stats().trials, 1);
  limit_allocations(unbounded);
  EXPECT_EQ(serve_all(context), "fast");
}

TEST_F(FailingChallenger, OneThatKeepsFailingCannotWin) {
  Context context = checked(std::runtime_error("the launch was refused"), 3, Product().args());
  EXPECT_EQ(serve_all(context), "slow");
}

TEST_F(FailingChallenger, ACallThatMayHaveOverwrittenItsInputIsNotRepeated) {
  const Product product;
  GemmArgs in_place = product.args();
  in_place.c = in_place.out;
  in_place.beta = 1;
  Context context = checked(std::runtime_error("the launch was refused"), 1, in_place);
  gemm(context, in_place);
  EXPECT_TRUE(fails_with(ErrorCode::provider_failure, "refused", [&] { gemm(context, in_place); }));
  settle(context, [&] { gemm(context, in_place); });
  EXPECT_EQ(last_candidate(), "fast");
}

TEST_F(Incremental, OnceSettledACallDoesNothingMore) {
  Context context = tuning();
  const auto work = [&] {
    const Stats stats = context.stats();
    return std::tuple(stats.trials, stats.queries, stats.builds, ledger().recorded_events,
                      ledger().allocations);
  };
  winner(context);
  const auto before = work();
  winner(context);
  EXPECT_EQ(work(), before);
  EXPECT_EQ(ledger().live_events, 0);
  EXPECT_EQ(ledger().live_allocations, 0);
}

TEST_F(Incremental, TheDecisionSurvivesEviction) {
  Context context = tuning({.capacity = 1});
  settle(context, [&] {
    call(context, {}, {.tag = 1});
    call(context, {}, {.tag = 2});
  });
  const Stats before = context.stats();
  context.clear();
  call(context, {}, {.tag = 1});
  EXPECT_EQ(last_candidate(), "fast");
  EXPECT_EQ(context.stats().trials, before.trials);
  EXPECT_EQ(context.stats().queries, before.queries);
}

TEST_F(Incremental, ACaptureOrAFreezeInterruptsTheTurns) {
  Context context = tuning();
  call(context);
  context.wait();
  call(context);
  ASSERT_EQ(context.stats().trials, 1);
  const Stream stream;
  stream.begin_capture();
  winner(context, {}, {.stream = stream.handle()});
  stream.end_capture();
  context.freeze();
  EXPECT_EQ(winner(context), "slow");
  EXPECT_EQ(context.stats().trials, 1);
}

}  // namespace
}  // namespace hotplan::mock
