#include <optional>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

constexpr const char* kSmall = "gemm dtype=bf16 m=1..100 n=16 k=16";

class Prepare : public MockTest {
 protected:
  void SetUp() override {
    MockTest::SetUp();
    script().offer({bucket()});
  }

  /// Prepares the bf16 envelope, and expects `calls` to find every plan they need.
  static void expect_covered(const std::string& words, const std::function<void(Context&)>& calls,
                             std::size_t budget = ContextOptions().prepare_budget) {
    SCOPED_TRACE(words + ", budget " + std::to_string(budget));
    Context context = open({.capacity = 1, .prepare_budget = budget});
    const Prepared prepared = context.prepare("gemm dtype=bf16 " + words);
    const Stats before = context.stats();
    EXPECT_LE(before.builds, budget);
    EXPECT_EQ(prepared.plan_count(), before.builds);
    calls(context);
    const Stats after = context.stats();
    EXPECT_GT(after.hits + after.covered, 0);
    EXPECT_EQ(after.misses, 0);
    EXPECT_EQ(after.queries, before.queries);
    EXPECT_EQ(after.entries, before.entries);
  }
};

TEST_F(Prepare, CoversEveryM) {
  expect_covered("m=1..4096 n=16 k=16", [&](Context& context) { sweep(context, 1, 4096); });
  for (const Build& build : script().record().builds) EXPECT_TRUE(build.preload);
}

TEST_F(Prepare, CoversRangesThatEndBetweenBuckets) {
  for (const auto& [least, most] : {std::pair{0, 3}, {37, 333}, {1001, 1002}}) {
    expect_covered("n=16 k=16 m=" + std::to_string(least) + ".." + std::to_string(most),
                   [&, from = least, to = most](Context& context) { sweep(context, from, to); });
  }
}

TEST_F(Prepare, CoversSizesThatChangeTheAlignment) {
  for (const std::size_t budget : {256, 12}) {
    expect_covered(
        "m=1..603 n=16 k=16 a=transposed out=transposed",
        [&](Context& context) {
          for (int m = 1; m <= 603; ++m) {
            call(context, {.m = m, .a_transposed = true, .out_transposed = true});
          }
        },
        budget);
  }
}

TEST_F(Prepare, CoversLists) {
  for (const std::size_t budget : {256, 6}) {
    expect_covered(
        "batch=1,2,5 m=3,7,50,51,300 n=16 k=16",
        [&](Context& context) {
          for (const int batch : {1, 2, 5}) {
            for (const int m : {3, 7, 50, 51, 300}) call(context, {.m = m, .batch = batch});
          }
        },
        budget);
  }
}

TEST_F(Prepare, CoversTiedSizes) {
  expect_covered("m=1..300 n=m k=16", [&](Context& context) {
    for (int m = 1; m <= 300; ++m) call(context, {.m = m, .n = m});
  });
}

TEST_F(Prepare, CoversBatchesThatFoldIntoM) {
  for (const auto& [batches, budget] :
       {std::pair{"1..6", 256}, {"1,2,3,4,5,6", 256}, {"1..6", 8}}) {
    expect_covered(
        std::string("m=1..70 n=16 k=16 b=shared batch=") + batches,
        [&](Context& context) {
          for (int at = 0; at < 6 * 70; ++at) {
            call(context, {.m = 1 + at % 70, .batch = 1 + at / 70, .b_shared = true});
          }
        },
        budget);
  }
}

TEST_F(Prepare, CoversBatchesThatFoldOnlyWhenMIsOne) {
  expect_covered("batch=1..6 m=1..40 n=16 k=16 a=transposed b=shared", [&](Context& context) {
    for (int at = 0; at < 6 * 40; ++at) {
      call(context,
           {.m = 1 + at % 40, .batch = 1 + at / 40, .a_transposed = true, .b_shared = true});
    }
  });
}

TEST_F(Prepare, CoversSeveralVaryingSizes) {
  for (const std::size_t budget : {256, 64}) {
    expect_covered(
        "batch=1..3 m=1..20 n=16 k=1..35",
        [&](Context& context) {
          for (int at = 0; at < 3 * 20 * 35; ++at) {
            call(context, {.m = 1 + at % 20, .k = 1 + at / 20 % 35, .batch = 1 + at / 700});
          }
        },
        budget);
  }
}

TEST_F(Prepare, CoarsensToFitASmallBudget) {
  expect_covered("m=1..1000 n=16 k=16", [&](Context& context) { sweep(context, 1, 1000); }, 3);
}

TEST_F(Prepare, SaysSoIfNoSpacingFitsTheBudgetAndNoPlanIsShapeAgnostic) {
  Context context = open({.prepare_budget = 1});
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "prepare_budget", [&] { context.prepare(kSmall); }));
}

TEST_F(Prepare, BuildsAShapeAgnosticPlanOnce) {
  script().offer({family(Grade::preferred)});
  expect_covered("m=2..500 n=16 k=16", [&](Context& context) { sweep(context, 2, 500); });
  EXPECT_EQ(builds_of("family"), 1);
}

TEST_F(Prepare, TakesAnEnvelopeOfArgumentsAndTheCallsOptions) {
  Context context = open();
  const CallOptions options{.tag = 7, .use = "mock", .workspace_limit = 1 << 20};
  const Prepared prepared =
      context.prepare(gemm_envelope(args_of({.m = 1}), args_of({.m = 50})), options);
  sweep(context, 1, 50, options);
  EXPECT_EQ(context.stats().misses, 0);
}

TEST_F(Prepare, EnvelopesOfOneFamilyDoNotHideEachOther) {
  Context context = open();
  std::vector<Prepared> all;
  for (int n = 16; n <= 160; n += 16) {
    all.push_back(context.prepare("gemm dtype=bf16 k=16 m=1.." + std::to_string(n + 5) +
                                  " n=" + std::to_string(n)));
  }
  for (int n = 16; n <= 160; n += 16) {
    for (int m = 1; m <= n + 5; ++m) call(context, {.m = m, .n = n});
  }
  EXPECT_EQ(context.stats().misses, 0);
}

TEST_F(Prepare, FixedSizesGetTheBestExactPlan) {
  script().offer({exact(), family()});
  Context context = open();
  call(context, {.m = 1001});
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1001,1003 n=16 k=16");
  for (const int m : {1001, 1003}) {
    call(context, {.m = m});
    EXPECT_EQ(last_candidate(), "exact");
  }
  EXPECT_EQ(paths(context), "2h 0c 1m");
}

TEST_F(Prepare, SizesOutsideStillRun) {
  Context context = open();
  const Prepared prepared = context.prepare("gemm m=20..40 n=16 k=16 bias=1");
  for (const int m : {1, 19, 41, 300}) {
    const Product product({.m = m});
    product.run(context);
    EXPECT_TRUE(product.correct()) << m;
  }
}

TEST_F(Prepare, RepeatingItIsALookup) {
  Context context = open();
  std::optional<Prepared> prepared = context.prepare(kSmall);
  const Stats first = context.stats();
  EXPECT_EQ(context.prepare(kSmall).plan_count(), prepared->plan_count());
  EXPECT_EQ(context.stats().pinned, first.pinned);
  prepared.reset();
  prepared = context.prepare(kSmall);
  EXPECT_EQ(context.stats().queries, first.queries);
  EXPECT_EQ(context.stats().pinned, first.pinned);
}

TEST_F(Prepare, PinnedPlansSurviveEvictionResizeAndClear) {
  Context context = open({.capacity = 2});
  const Prepared prepared = context.prepare(kSmall);
  // More families than the planner remembers.
  for (int tag = 1; tag <= 4200; ++tag) call(context, {}, {.tag = tag});
  context.resize(0);
  context.clear();
  const Stats before = context.stats();
  EXPECT_EQ(before.entries, prepared.plan_count());
  sweep(context, 1, 100);
  EXPECT_EQ(context.stats().misses, before.misses);
}

TEST_F(Prepare, DroppingTheLastHolderHandsThePlansToTheLru) {
  Context context = open();
  Prepared wide = context.prepare(kSmall);
  Prepared copy = wide;
  const Prepared narrow = context.prepare("gemm dtype=bf16 m=1..8 n=16 k=16");
  wide = {};
  EXPECT_EQ(context.stats().pinned, copy.plan_count());
  copy = {};
  EXPECT_EQ(context.stats().pinned, narrow.plan_count());
  sweep(context, 1, 100);
  EXPECT_EQ(context.stats().misses, 0);
  context.resize(3);
  EXPECT_EQ(context.stats().entries, narrow.plan_count() + 3);
}

TEST_F(Prepare, MayOutliveItsContext) {
  script().offer({needing(512, bucket())});
  const Prepared prepared = open().prepare(kSmall);
  EXPECT_GE(prepared.workspace_size(), 512);
}

TEST_F(Prepare, WorkspaceSizeServesTheWholeEnvelopeAtAnyAddress) {
  Candidate hungry = bucket();
  // The largest size is not the hungriest, as with a split along k.
  hungry.workspace = [](const Problem& problem) { return m_of(problem) <= 32 ? 5000 : 100; };
  script().offer({hungry});
  Context context = open();
  const Prepared prepared = context.prepare(kSmall);
  const int allocations = ledger().allocations;
  for (const std::size_t shift : {0, 1, 255}) {
    const Memory memory(shift + prepared.workspace_size());
    sweep(context, 1, 100, {.workspace = {memory.data() + shift, prepared.workspace_size()}});
  }
  EXPECT_EQ(context.stats().misses, 0);
  EXPECT_EQ(ledger().allocations, allocations);
}

TEST_F(Prepare, PlansForAWorkspaceThatIsTooSmallForTheBest) {
  script().offer({needing(1 << 16, bucket()), {"lean", Grade::preferred, Reach::bucket}});
  Context context = open();
  const Memory memory(3000);
  const CallOptions options{.workspace = {memory.data(), 3000}};
  const Prepared prepared = context.prepare(kSmall, options);
  EXPECT_LE(prepared.workspace_size(), 3000);
  sweep(context, 1, 100, options);
  EXPECT_EQ(context.stats().misses, 0);
  EXPECT_EQ(last_candidate(), "lean");
}

}  // namespace
}  // namespace hotplan::mock
