#include <atomic>
#include <chrono>
#include <latch>
#include <stdexcept>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using namespace std::chrono_literals;
using Threads = MockTest;

constexpr int kThreads = 8;

TEST_F(Threads, APlanIsBuiltOnceForAllWhoWantIt) {
  std::atomic<int> started = 0;
  Candidate slow = exact();
  slow.on_build = [&](const Problem&) {
    eventually([&] { return started == kThreads; });
    std::this_thread::sleep_for(20ms);  // Lets the others get as far as they can.
  };
  script().offer({slow});
  Context context = open();
  on_threads(kThreads, [&](int number) {
    const Product product({}, number);
    ++started;
    product.run(context);
    EXPECT_TRUE(product.correct());
  });
  EXPECT_EQ(context.stats().builds, 1);
  EXPECT_EQ(script().record().queries, 1);
}

TEST_F(Threads, AFailedFirstBuildStrandsNobody) {
  std::atomic<bool> failed = false;
  Candidate flaky = exact();
  flaky.on_build = [&](const Problem&) {
    std::this_thread::sleep_for(20ms);
    if (!failed.exchange(true)) throw std::runtime_error("the compiler crashed");
  };
  script().offer({flaky});
  Context context = open();
  on_threads(kThreads, [&](int number) {
    const Product product({}, number);
    product.run(context);
    EXPECT_TRUE(product.correct());
  });
  const std::uint64_t hits = context.stats().hits;
  Product().run(context);
  EXPECT_EQ(context.stats().hits, hits + 1);
  EXPECT_EQ(last_candidate(), "exact");
  EXPECT_EQ(builds_of("exact"), 1);
}

TEST_F(Threads, ASlowBuildHoldsUpNoOtherProblem) {
  std::latch building(1);
  std::latch may_end(1);
  Candidate slow = exact();
  slow.on_build = [&](const Problem& problem) {
    if (m_of(problem) != 3) return;
    building.count_down();
    may_end.wait();
  };
  script().offer({slow});
  Context context = open();
  call(context, {.m = 2});
  const std::jthread builder([&] { call(context, {.m = 3}); });
  building.wait();
  call(context, {.m = 2});
  call(context, {.m = 4});
  context.resize(5);
  EXPECT_EQ(paths(context), "1h 0c 2m");
  may_end.count_down();
}

TEST_F(Threads, NothingIsBuiltOnceFreezeHasReturned) {
  script().offer({exact()});
  Context context = open();
  std::atomic<std::uint64_t> builds = 0;
  on_threads(4, [&](int number) {
    for (int turn = 0; turn < 200; ++turn) {
      call(context, {}, {.tag = number * 200 + turn});
      if (number != 0 || turn != 50) continue;
      context.freeze();
      builds = context.stats().builds;
    }
  });
  EXPECT_EQ(context.stats().builds, builds);
}

// More than there are shards and hazard slots, so that threads share both.
constexpr int kCrowd = 140;

TEST_F(Threads, HitsAreCountedExactlyAlsoThoseOfExitingThreads) {
  struct CallsAtExit {
    std::function<void()> call;
    ~CallsAtExit() { call(); }
  };
  script().offer({{.name = "silent", .silent = true}});
  Context context = open();
  call(context);
  std::latch all_alive(kCrowd);
  on_threads(kCrowd, [&](int) {
    // Made before the library's own thread_local objects, so destroyed after them.
    thread_local const CallsAtExit last{[&] { call(context); }};
    call(context);
    all_alive.arrive_and_wait();
    for (int turn = 0; turn < 8; ++turn) call(context);
  });
  EXPECT_EQ(context.stats().hits, kCrowd * 10);
}

TEST_F(Threads, AnEvictedPlanLivesUntilItsLastCallEndsAndNoLonger) {
  std::latch all_inside(kCrowd + 1);
  std::latch evicted(1);
  Candidate blocking = bucket();
  blocking.accepts = [&](const Problem& problem) {
    if (m_of(problem) != 130) return true;
    if (!evicted.try_wait()) all_inside.count_down();
    evicted.wait();
    return true;
  };
  script().offer({blocking});
  Context context = open();
  context.prepare("gemm dtype=bf16 m=129..136 n=16 k=16");
  {
    const std::jthread callers(
        [&] { on_threads(kCrowd, [&](int) { call(context, {.m = 130}); }); });
    all_inside.arrive_and_wait();
    context.clear();
    EXPECT_EQ(context.stats().entries, 0);
    EXPECT_EQ(script().record().live_plans, 1);
    evicted.count_down();
  }
  EXPECT_EQ(context.stats().covered, kCrowd);
  EXPECT_EQ(script().record().live_plans, 0);
}

TEST_F(Threads, AHitOnAnyThreadSavesAnEntryFromEviction) {
  script().offer({exact()});
  Context context = open({.capacity = 3});
  sweep(context, 2, 4);
  for (int turn = 0; turn < 50; ++turn) call(context, {.m = 3});
  std::jthread([&] { call(context, {.m = 2}); }).join();
  call(context, {.m = 5});
  // However far the first thread's clock had run, a later change puts both level.
  std::jthread([&] { call(context, {.m = 2}); }).join();
  call(context, {.m = 6});
  const std::uint64_t hits = context.stats().hits;
  for (const int m : {2, 5, 6}) call(context, {.m = m});
  EXPECT_EQ(context.stats().hits, hits + 3);
}

/// Calls, while a few of the threads also prepare, resize, clear and wait.
void expect_right_under_churn(Context context) {
  constexpr int kTurns = 200;
  on_threads(kThreads, [&](int number) {
    Prepared prepared;
    for (int turn = 0; turn < kTurns; ++turn) {
      const Product product({.m = 1 + (turn / 10 * 7 + number / 2) % 40, .n = 4, .k = 4}, turn);
      product.run(context);
      ASSERT_TRUE(product.correct());
      if (turn % 25 != 0) continue;
      if (number < 2) prepared = context.prepare("gemm m=1..12 n=4 k=4 bias=1");
      if (number == 2) context.resize(turn % 7);
      if (number == 3) context.clear();
      if (number == 4) context.wait();
      prepared = turn % 50 == 0 ? prepared : Prepared();
    }
  });
  const Stats stats = context.stats();
  EXPECT_EQ(stats.hits + stats.covered + stats.misses, kThreads * kTurns);
  EXPECT_EQ(stats.pinned, 0);
  EXPECT_LE(stats.entries, context.capacity());
}

TEST_F(Threads, CallsAreRightWhileTheCacheChurns) {
  Candidate stateful = needing(2048, exact());
  stateful.owns_device_state = true;
  script().offer({stateful, needing(512, bucket(Grade::adequate))});
  expect_right_under_churn(open({.capacity = 4, .refine_after = 0ms}));
}

// The mock's own locks order the threads, which could hide a race from ThreadSanitizer.
TEST_F(Threads, CallsAreRightWhileTheCacheChurnsOnTheCpu) {
  expect_right_under_churn(Context({.device = "cpu", .capacity = 4, .refine_after = 0ms}));
}

}  // namespace
}  // namespace hotplan::mock
