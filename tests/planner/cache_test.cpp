#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

class Cache : public MockTest {
 protected:
  void SetUp() override {
    MockTest::SetUp();
    script().offer({exact()});
  }

  /// For each m in turn, 'h' for a hit and 'm' for anything else.
  std::string visit(Context& context, std::initializer_list<std::int64_t> sizes,
                    const CallOptions& options = {}) {
    std::string outcomes;
    for (const std::int64_t m : sizes) {
      const std::uint64_t hits = context.stats().hits;
      call(context, {.m = m}, options);
      outcomes += context.stats().hits > hits ? 'h' : 'm';
    }
    return outcomes;
  }
};

TEST_F(Cache, PlansOnceAndThenHits) {
  Context context = open();
  const Product product;
  for (int turn = 0; turn < 3; ++turn) product.run(context);
  EXPECT_TRUE(product.correct());
  EXPECT_EQ(paths(context), "2h 0c 1m");
  EXPECT_EQ(context.stats().builds, 1);
  EXPECT_EQ(context.stats().entries, 1);
  EXPECT_EQ(context.stats().queries, script().record().queries + rival_script().record().queries);
  EXPECT_EQ(script().record().queries, 1);
  EXPECT_EQ(script().record().builds.at(0).thread, std::this_thread::get_id());
}

TEST_F(Cache, NewPointersAndScalarsNeedNoNewPlan) {
  Context context = open();
  const Product first;
  const Product second;
  first.run(context);
  GemmArgs args = second.args();
  args.alpha = 3;
  gemm(context, args);
  EXPECT_EQ(paths(context), "1h 0c 1m");
}

TEST_F(Cache, AllThatSelectsAKernelIsInTheKey) {
  Context context = open();
  const Product product;
  const GemmArgs plain = product.args();
  std::vector<GemmArgs> variants(5, plain);
  variants[1].b = plain.b.transposed();
  variants[2].bias = {};
  variants[3].c = plain.out;
  variants[4].activation = Activation::relu;
  for (const GemmArgs& args : variants) gemm(context, args);
  gemm(context, plain, {.tf32 = true});
  gemm(context, plain, {.workspace_limit = 4096});
  call(context);
  EXPECT_EQ(paths(context), "0h 0c 8m");
}

TEST_F(Cache, AnEmptyOutputIsNotPlanned) {
  Context context = open();
  call(context, {.m = 0});
  EXPECT_EQ(paths(context), "0h 0c 0m");
  EXPECT_EQ(context.stats().queries, 0);
}

TEST_F(Cache, EvictsTheLeastRecentlyUsed) {
  Context context = open({.capacity = 3});
  EXPECT_EQ(visit(context, {2, 3, 4, 2, 5}), "mmmhm");
  EXPECT_EQ(context.stats().evictions, 1);
  EXPECT_EQ(script().record().live_plans, 3);
  EXPECT_EQ(visit(context, {4, 2, 5, 3, 2, 5, 4}), "hhhmhhm");
}

TEST_F(Cache, TheLastUseCountsNotTheFirstSinceAMiss) {
  Context context = open({.capacity = 3});
  EXPECT_EQ(visit(context, {2, 3, 4, 2, 3, 4, 2, 5, 2, 4, 3}), "mmmhhhhmhhm");
}

TEST_F(Cache, ShrinkingKeepsTheMostRecent) {
  Context context = open();
  EXPECT_EQ(visit(context, {2, 3, 4, 5, 3, 2}), "mmmmhh");
  context.resize(2);
  EXPECT_EQ(context.capacity(), 2);
  EXPECT_EQ(context.stats().entries, 2);
  EXPECT_EQ(visit(context, {2, 3, 5}), "hhm");
}

TEST_F(Cache, CapacityZeroTurnsItOffUntilResized) {
  Context context = open({.capacity = 0});
  EXPECT_EQ(visit(context, {2, 2}), "mm");
  EXPECT_EQ(context.stats().entries, 0);
  EXPECT_EQ(script().record().live_plans, 0);
  context.resize(1);
  EXPECT_EQ(visit(context, {2, 2}), "mh");
  context.resize(0);
  EXPECT_EQ(visit(context, {2}), "m");
}

TEST_F(Cache, IsBoundedUnlessAskedOtherwise) {
  Context bounded = open();
  Context endless = open({.capacity = unbounded});
  for (std::int64_t tag = 0; tag < 1100; ++tag) {
    call(bounded, {}, {.tag = tag});
    call(endless, {}, {.tag = tag});
  }
  EXPECT_EQ(bounded.stats().entries, 1024);
  EXPECT_EQ(endless.stats().entries, 1100);
  EXPECT_EQ(endless.stats().evictions, 0);
}

TEST_F(Cache, ClearDestroysThePlans) {
  Context context = open();
  visit(context, {2, 3});
  context.clear();
  EXPECT_EQ(context.stats().entries, 0);
  EXPECT_EQ(script().record().live_plans, 0);
  EXPECT_EQ(visit(context, {2, 2}), "mh");
}

TEST_F(Cache, TagsKeepEvenShapeAgnosticPlansApart) {
  script().offer({family()});
  Context context = open();
  for (const std::int64_t tag : {1, 2, 1, 2}) call(context, {}, {.tag = tag});
  EXPECT_EQ(paths(context), "2h 0c 2m");
}

TEST_F(Cache, AnUncachedCallNeitherReadsNorWrites) {
  Context context = open();
  EXPECT_EQ(visit(context, {2}), "m");
  EXPECT_EQ(visit(context, {2, 3}, {.cache = false}), "mm");
  EXPECT_EQ(context.stats().builds, 3);
  EXPECT_EQ(context.stats().entries, 1);
  EXPECT_EQ(visit(context, {2, 3}), "hm");
}

TEST_F(Cache, TheEnvironmentSwitchTurnsItOff) {
  for (const auto& [value, outcomes] :
       {std::pair{"ON", "mm"}, {"1", "mm"}, {"OFF", "mh"}, {"0", "mh"}}) {
    const Variable variable("HOTPLAN_DISABLE_PLAN_CACHE", value);
    Context context = open();
    context.resize(8);
    EXPECT_EQ(visit(context, {2, 2}), outcomes) << value;
  }
  const Variable variable("HOTPLAN_DISABLE_PLAN_CACHE", "perhaps");
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "HOTPLAN_DISABLE_PLAN_CACHE", [] { open(); }));
}

TEST_F(Cache, ACopyOfAContextSharesIt) {
  Context context = open();
  Context copy = context;
  call(context);
  EXPECT_EQ(visit(copy, {Call().m}), "h");
}

}  // namespace
}  // namespace hotplan::mock
