#include <hotplan/sdk/provider.hpp>

#include <array>
#include <random>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

// The mock itself reports a plan that runs a larger problem, or one of another layout or alignment.
using Buckets = MockTest;

TEST_F(Buckets, AFixedShapeGetsItsOwnPlan) {
  script().offer({bucket()});
  Context context = open();
  call(context, {.m = 1001});
  EXPECT_EQ(m_of(script().last_run().planned), 1001);
}

TEST_F(Buckets, ACoveredCallAsksForNothingAndKeepsItsRealSize) {
  script().offer({bucket()});
  Context context = open();
  sweep(context, 1000, 1001);
  const Stats before = context.stats();
  call(context, {.m = 1002});
  EXPECT_EQ(paths(context), "0h 1c 2m");
  EXPECT_EQ(context.stats().queries, before.queries);
  EXPECT_EQ(context.stats().entries, before.entries);
  EXPECT_EQ(m_of(script().last_run().problem), 1002);
}

TEST_F(Buckets, OnlyTheSizeThatVariesIsRounded) {
  script().offer({bucket()});
  Context context = open();
  for (const std::int64_t m : {100, 201}) call(context, {.m = m, .n = 1000, .k = 328});
  const Problem planned = script().last_run().planned;
  EXPECT_GT(m_of(planned), 201);
  EXPECT_EQ(planned.sizes[HOTPLAN_GEMM_N], 1000);
  EXPECT_EQ(k_of(planned), 328);
}

TEST_F(Buckets, ProvidersAreAskedAboutARaggedMemberAndBuildForTheLargest) {
  Candidate for_round_sizes = bucket();
  for_round_sizes.name = "round";
  for_round_sizes.takes = [](const Problem& problem) { return m_of(problem) % 2 == 0; };
  script().offer({for_round_sizes, bucket()});
  Context context = open();
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1000..1024 n=16 k=16");
  call(context, {.m = 1001});
  EXPECT_EQ(paths(context), "0h 1c 0m");
  EXPECT_EQ(last_candidate(), "bucket");
  EXPECT_EQ(m_of(script().last_run().planned), 1024);
}

TEST_F(Buckets, ABucketThatItsMembersCandidateDeclinesGetsItsOwn) {
  Candidate ragged = bucket();
  ragged.name = "ragged";
  ragged.takes = [](const Problem& problem) { return m_of(problem) % 2 == 1; };
  ragged.on_build = [](const Problem&) { throw sdk::Declined("not at this size"); };
  Candidate round = bucket();
  round.takes = [](const Problem& problem) { return m_of(problem) % 2 == 0; };
  script().offer({ragged, round});
  Context context = open();
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1000..1024 n=16 k=16");
  call(context, {.m = 1002});
  EXPECT_EQ(paths(context), "0h 1c 0m");
  EXPECT_EQ(last_candidate(), "bucket");
}

TEST_F(Buckets, UndeclaredSizesConverge) {
  script().offer({bucket()});
  Context context = open();
  sweep(context, 1, 4096);
  EXPECT_LE(context.stats().builds, 100);
  for (const mock::Run& run : script().record().runs) {
    ASSERT_LE(m_of(run.planned), m_of(run.problem) * 5 / 4);
  }
}

TEST_F(Buckets, AShapeAgnosticPlanCoversItsFamily) {
  script().offer({family(Grade::preferred)});
  Context context = open();
  sweep(context, 2, 301);
  EXPECT_EQ(paths(context), "0h 299c 1m");
  EXPECT_EQ(context.stats().entries, 1);
  call(context, {.b_transposed = true});
  EXPECT_EQ(context.stats().misses, 2);
}

TEST_F(Buckets, RoundingKeepsLayoutAndAlignment) {
  script().offer({bucket()});
  Context context = open({.capacity = unbounded});
  std::mt19937 random(1);
  const auto below = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
  for (int turn = 0; turn < 3000; ++turn) {
    call(context, {.m = 1 + below(200),
                   .n = 64 + 4 * below(3),
                   .k = 1 + 32 * below(3) + below(2),
                   .batch = 1 + below(2),
                   .a_transposed = below(2) == 0,
                   .b_shared = below(2) == 0,
                   .out_transposed = below(2) == 0});
  }
  EXPECT_GT(context.stats().covered, 100);
  EXPECT_EQ(context.stats().envelope_rejects, 0);
}

TEST_F(Buckets, SlicesOfAPaddedMatrixAreCoveredAndCorrect) {
  script().offer({bucket()});
  Context context = open();
  Sample sample(context, Envelope("gemm m=33..60 n=5 k=3 a=strides:1,70 out=strides:-6,1"));
  for (int m = 33; m <= 60; ++m) {
    sample.select(
        hotplan::Problem("gemm n=5 k=3 a=strides:1,70 out=strides:-6,1 m=" + std::to_string(m)));
    EXPECT_EQ(sample.check(context).failure, "") << m;
  }
  EXPECT_GT(context.stats().covered, 0);
}

TEST_F(Buckets, AShiftedPointerGetsAPlanOfItsOwn) {
  script().offer({family(Grade::preferred)});
  Context context = open();
  const std::vector<Memory> memory{Memory(9000), Memory(9000), Memory(9000), Memory(9000),
                                   Memory(9000)};
  for (int shifted = -1; shifted < 5; ++shifted) {
    const auto operand = [&](int slot, Extents sizes) {
      return Tensor(memory[slot].data() + (slot == shifted ? 2 : 0), DType::f16, sizes);
    };
    gemm(context, {.a = operand(0, {64, 64}),
                   .b = operand(1, {64, 64}),
                   .c = operand(2, {64, 64}),
                   .bias = operand(3, {64}),
                   .out = operand(4, {64, 64})});
    const Problem planned = script().last_run().planned;
    for (int slot = 0; slot < 5; ++slot) {
      EXPECT_EQ(planned.operands[slot].alignment, slot == shifted ? 2 : 16);
    }
  }
}

TEST_F(Buckets, AShiftedPointerGetsTheRightResultAlsoAfterSaveAndLoad) {
  script().offer({family(Grade::preferred)});
  // The mock computes f32 only.
  for (const auto& [device, dtype_name, shift] :
       {std::array{"mock:0", "f32", "4"}, std::array{"cpu", "f16", "2"}}) {
    const std::string line = std::string("gemm m=64 n=64 k=64 c=1 bias=1 dtype=") + dtype_name;
    Context planned = open({.device = device});
    Context restarted = open({.device = device});
    EXPECT_GT(restarted.load(planned.prepare(line).serialize()).loaded, 0);
    for (Context context : {planned, restarted}) {
      EXPECT_EQ(Sample(context, Envelope(line)).check(context).failure, "");
      for (const char* operand : {"bias", "a", "b", "c", "out"}) {
        const Envelope shifted(line + " " + operand + "_align=" + shift);
        EXPECT_EQ(Sample(context, shifted).check(context).failure, "") << shifted.line();
      }
    }
  }
}

TEST_F(Buckets, AShapeThatItsBucketRefusesFallsBackAndIsCounted) {
  Candidate best = bucket();
  best.takes = [](const Problem& problem) { return m_of(problem) > 1 && k_of(problem) % 32 == 0; };
  script().offer({best});
  // So few plans that k=48 shares a bucket with k=64.
  Context context = open({.prepare_budget = 100});
  const Prepared prepared = context.prepare("gemm m=1..32 n=16 k=1..64 bias=1");
  for (const std::int64_t m : {1, 17, 24}) {
    for (const std::int64_t k : {48, 64}) {
      const Product product({.m = m, .k = k});
      product.run(context);
      EXPECT_TRUE(product.correct());
      EXPECT_EQ(last_candidate(), m > 1 && k == 64 ? "bucket" : "general");
    }
  }
  EXPECT_EQ(context.stats().misses, 4);
  EXPECT_EQ(context.stats().envelope_rejects, 2);
}

TEST_F(Buckets, ARefusedShapeIsPlannedOnceAndItsNeighboursStayCovered) {
  Candidate fussy = bucket();
  fussy.accepts = [](const Problem& problem) { return m_of(problem) != 1003; };
  script().offer({fussy});
  Context context = open();
  for (const std::int64_t m : {500, 1001, 1003, 1003, 1004}) call(context, {.m = m});
  EXPECT_EQ(paths(context), "1h 1c 3m");
  EXPECT_EQ(context.stats().envelope_rejects, 1);
}

}  // namespace
}  // namespace hotplan::mock
