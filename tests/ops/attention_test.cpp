// Attention through the public API, against a reference that shares no code with the library.
#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "support/attention_reference.hpp"
#include "support/host_array.hpp"
#include "support/typed_copy.hpp"

namespace hotplan::test {
namespace {

using namespace attention_reference;

/// Few rows over keys that threads share out, and more rows than a block has.
constexpr Sizes kDecode{.batch = 2, .heads = 4, .k_heads = 2, .queries = 3, .keys = 1100};
constexpr Sizes kPrefill{.batch = 2, .heads = 4, .k_heads = 2, .queries = 55, .keys = 120};

class Attention : public testing::TestWithParam<std::tuple<DType, std::string>> {
 public:
  /// Runs into an output full of NaN, and keeps it as `result`.
  testing::AssertionResult matches_reference(Inputs& in) {
    result = Array::in_random_layout(in.out_sizes(), random);
    return attends_as_reference(in, dtype, result, [&](const AttentionArgs& args) {
      attention(context, args, {.use = use});
    });
  }

  /// Hides a third of the scores with `hidden`.
  Array& add_mask(Inputs& in, const Index& sizes, DType type, float hidden) {
    Array& mask = in.mask.emplace(random_array(sizes, random));
    in.mask_dtype = type;
    for_each_index(sizes, [&](const Index& at) {
      if (random() % 3 == 0) mask.at(at) = hidden;
    });
    return mask;
  }

  DType dtype = std::get<0>(GetParam());
  std::string use = "cpu/" + std::get<1>(GetParam());
  Context context{{.device = "cpu"}};
  std::mt19937 random{1};
  Array result{{1}, {1}};
};

INSTANTIATE_TEST_SUITE_P(Cpu, Attention,
                         testing::Combine(testing::Values(DType::f32, DType::f16, DType::bf16),
                                          testing::Values("tiled", "general")),
                         [](const auto& each) {
                           return to_string(std::get<0>(each.param)) +
                                  ("_" + std::get<1>(each.param));
                         });

TEST_P(Attention, ScalesByTheRootOfTheHeadSizeUnlessTold) {
  Inputs in({.queries = 20, .keys = 30, .d_qk = 24, .d_v = 9}, random);
  for (const std::optional<double> scale : {std::optional<double>(), {0.5}, {0.0}, {-0.25}}) {
    in.scale = scale;
    EXPECT_TRUE(matches_reference(in)) << scale.value_or(NAN);
  }
}

TEST_P(Attention, AlignsTheDiagonalAndCountsTheWindowFromIt) {
  for (const Sizes& sizes : {kDecode, kPrefill, Sizes{.queries = 130, .keys = 40}}) {
    Inputs in(sizes, random);
    for (const Causal causal : {Causal::top_left, Causal::bottom_right}) {
      for (const std::int64_t window : {0, 1, 30, 1050}) {
        in.causal = causal;
        in.window = window;
        EXPECT_TRUE(matches_reference(in)) << sizes.queries << " queries, causal "
                                           << static_cast<int>(causal) << ", window " << window;
      }
    }
  }
}

TEST_P(Attention, TakesEveryCountOfRowsAroundAVector) {
  for (std::int64_t queries = 1; queries <= 18; ++queries) {
    Inputs in({.queries = queries, .keys = 101, .d_qk = 19}, random);
    in.causal = Causal::bottom_right;
    EXPECT_TRUE(matches_reference(in)) << queries;
  }
}

TEST_P(Attention, TakesHeadsWiderThanATile) {
  for (const std::int64_t queries : {2, 11}) {
    Inputs in({.heads = 1, .queries = queries, .keys = 100, .d_qk = 530, .d_v = 520}, random);
    EXPECT_TRUE(matches_reference(in)) << queries;
  }
}

TEST_P(Attention, GroupsTheHeadsOfKAndVApart) {
  for (const auto& [k_heads, v_heads] : {std::pair{1, 1}, {4, 4}, {2, 3}, {12, 1}, {2, 6}}) {
    Inputs in({.heads = 12, .k_heads = k_heads, .v_heads = v_heads, .queries = 9, .keys = 21},
              random);
    in.causal = Causal::bottom_right;
    EXPECT_TRUE(matches_reference(in)) << k_heads << " and " << v_heads;
  }
}

TEST_P(Attention, ClampsLengthsAndNeverUsesWhatLiesPastThem) {
  for (Sizes sizes : {kDecode, kPrefill}) {
    sizes.batch = 5;
    Inputs in(sizes, random);
    in.lengths = {static_cast<std::int32_t>(sizes.keys - 19), 0, INT32_MAX, INT32_MIN, 1};
    Array& mask = add_mask(in, {sizes.batch, 1, 1, sizes.keys}, dtype, -1);
    for (Array* array : {&in.k, &in.v, &mask}) {
      const int key_dim = array == &mask ? 3 : 2;
      for_each_index(array->sizes(), [&](const Index& at) {
        if (at[key_dim] >= in.lengths[at[0]]) array->at(at) = NAN;
      });
    }
    for (const Causal causal : {Causal::none, Causal::top_left, Causal::bottom_right}) {
      in.causal = causal;
      EXPECT_TRUE(matches_reference(in)) << sizes.queries << ", " << static_cast<int>(causal);
    }
  }
}

TEST_P(Attention, BroadcastsMasksOfEachType) {
  for (const std::int64_t queries : {3, 21}) {
    Inputs in({.batch = 2, .heads = 4, .k_heads = 2, .queries = queries, .keys = 110}, random);
    for (const DType type : {DType::boolean, DType::f32, dtype}) {
      for (const Index& sizes : {Index{2, 4, queries, 110}, Index{2, 1, 1, 110},
                                 Index{queries, 110}, Index{4, queries, 1}, Index{110}}) {
        add_mask(in, sizes, type, type == DType::boolean ? 0 : -INFINITY);
        EXPECT_TRUE(matches_reference(in)) << to_string(type) << testing::PrintToString(sizes);
      }
    }
  }
}

TEST_P(Attention, SoftmaxOverNothingGivesZeros) {
  Inputs in({.batch = 2, .heads = 1, .queries = 4, .keys = 4, .d_qk = 64}, random);
  for_each_index(in.v.sizes(), [&](const Index& at) { in.v.at(at) = 1; });
  in.lengths = {4, 0};
  for (const DType type : {DType::boolean, dtype}) {
    Array& mask = in.mask.emplace(Index{4, 4}, Index{4, 1});
    in.mask_dtype = type;
    const float hidden = type == DType::boolean ? 0 : -INFINITY;
    for_each_index({4, 4}, [&](const Index& at) { mask.at(at) = at[0] == 2 ? hidden : 1; });
    ASSERT_TRUE(matches_reference(in));
    for_each_index(result.sizes(), [&](const Index& at) {
      EXPECT_FLOAT_EQ(result.at(at), at[0] == 1 || at[2] == 2 ? 0 : 1);
    });
  }
}

// The default scale is 1/4 here, so each score is rounded once, as in the reference.
TEST_P(Attention, TheLowestFiniteMaskIsAddedLikeAnyOther) {
  for (const Sizes& sizes : {kDecode, kPrefill}) {
    Inputs in(sizes, random);
    for (const DType type : {DType::f32, dtype}) {
      Array& mask = add_mask(in, {sizes.queries, sizes.keys}, type, lowest_finite(type));
      for (std::int64_t key = 0; key < sizes.keys; ++key) {
        mask.at({0, key}) = lowest_finite(type);
        mask.at({1, key}) = key + 1 < sizes.keys ? lowest_finite(type) : 0;
      }
      EXPECT_TRUE(matches_reference(in)) << sizes.queries << ", " << to_string(type);
    }
  }
}

TEST_P(Attention, ANanKeySpoilsExactlyTheRowsThatSeeIt) {
  for (const Sizes& sizes : {kDecode, kPrefill}) {
    for (const std::int64_t key : {std::int64_t{0}, sizes.keys - 2}) {
      Inputs in(sizes, random);
      in.causal = Causal::bottom_right;
      in.k.at({0, 0, key, 5}) = NAN;
      EXPECT_TRUE(matches_reference(in)) << key;
      EXPECT_TRUE(std::isnan(result.at({0, 0, sizes.queries - 1, 0})));
      in.window = 1;
      EXPECT_TRUE(matches_reference(in)) << key << " as a row's only key";
      in.window = 0;
      add_mask(in, {sizes.queries, sizes.keys}, dtype, -INFINITY);
      EXPECT_TRUE(matches_reference(in)) << key << " under a mask";
    }
  }
}

TEST(AttentionAddressing, ReachesElementsBeyondTwoToThe31) {
  constexpr std::int64_t kFar = (std::int64_t{1} << 31) + 8;
  constexpr std::size_t kBytes = (kFar + 8) * sizeof(float);
  // Only the two pages that are touched take memory.
  void* const mapping = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  auto* const memory = static_cast<float*>(mapping);
  memory[0] = 1;
  memory[kFar] = 20;
  Context context({.device = "cpu"});
  for (const char* use : {"cpu/tiled", "cpu/general"}) {
    const Tensor along_length(memory, {1, 1, 2, 1}, {0, 0, kFar, 1});
    for (const int dim : {0, 1, 2}) {
      const Tensor x = along_length.transposed(dim, 2);
      std::array out{NAN, NAN};
      attention(context, {.q = x, .k = x, .v = x, .out = Tensor(out.data(), x.sizes())},
                {.use = use});
      // As keys of one head the two compete, and the larger takes nearly all the weight.
      EXPECT_FLOAT_EQ(out[0], dim == 2 ? 20 : 1) << use << " along " << dim;
      EXPECT_FLOAT_EQ(out[1], 20) << use << " along " << dim;
    }
  }
  munmap(mapping, kBytes);
}

TEST(AttentionPlanning, OnePlanServesAnEnvelopeOverBatchAndBothLengths) {
  const std::string heads = "attention heads=4 kv_heads=2 d_qk=32 causal=bottom_right ";
  Context context({.device = "cpu"});
  const Prepared prepared = context.prepare(heads + "batch=1..64 s_q=1..32768 s_kv=1..131072");
  const Prepared small = Context({.device = "cpu"}).prepare(heads + "s_q=2 s_kv=2");
  EXPECT_EQ(prepared.workspace_size(), small.workspace_size());
  EXPECT_LE(prepared.plan_count(), 8);

  const Stats before = context.stats();
  std::vector<std::byte> workspace(prepared.workspace_size());
  const Envelope drawn(heads + "batch=1..3 s_q=1..20 s_kv=1..1200");
  Sample sample(context, drawn);
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    sample.select(seed == 0 ? drawn.smallest() : drawn.draw(seed));
    EXPECT_EQ(sample.check(context, {.workspace = {workspace.data(), workspace.size()}}).failure,
              "");
  }
  context.wait();
  EXPECT_EQ(context.stats().builds, before.builds);
  EXPECT_EQ(context.stats().misses, before.misses);
}

TEST(AttentionPlanning, StaysWithinAnyWorkspaceLimit) {
  Context context({.device = "cpu"});
  const Envelope envelope("attention heads=4 kv_heads=1 s_q=30 s_kv=1100 d_qk=32");
  Sample sample(context, envelope);
  const std::size_t usual = context.prepare(envelope).workspace_size();
  ASSERT_GT(usual, 0);
  for (const std::size_t limit : {usual - 1024, usual / 4, std::size_t{0}}) {
    EXPECT_LE(context.prepare(envelope, {.workspace_limit = limit}).workspace_size(), limit);
    EXPECT_EQ(sample.check(context, {.workspace_limit = limit}).failure, "") << limit;
  }
}

TEST(AttentionProblem, ItsLineSaysWhatDiffersFromTheDefaultsAndParsesBack) {
  const auto tensor = [](Extents sizes, DType type = DType::bf16) {
    return Tensor(nullptr, type, sizes);
  };
  AttentionArgs args{.q = tensor({2, 8, 5, 64}),
                     .k = tensor({2, 2, 9, 64}),
                     .v = tensor({2, 2, 9, 64}),
                     .out = tensor({2, 8, 5, 64})};
  EXPECT_EQ(attention_problem(args).line(),
            "attention dtype=bf16 batch=2 heads=8 kv_heads=2 s_q=5 s_kv=9 d_qk=64");
  args.q = tensor({2, 5, 8, 64}).transposed(1, 2);
  args.k = tensor({1, 2, 9, 64});
  args.v = tensor({2, 4, 100, 32}).sliced(2, 0, 9);
  args.out = tensor({2, 8, 5, 32});
  args.mask = tensor({2, 1, 1, 9}, DType::boolean);
  args.kv_lengths = tensor({2}, DType::i32);
  args.causal = Causal::bottom_right;
  args.window = 4;
  const Problem problem = attention_problem(args);
  EXPECT_EQ(Problem(problem.line()), problem) << problem.line();
  EXPECT_EQ(problem.size("v_heads"), 4);
  EXPECT_EQ(problem.size("d_v"), 32);
}

TEST(AttentionProblem, FlopsCountOnlyTheScoresInsideTheBand) {
  const auto pairs = [](const std::string& words) {
    return Problem("attention batch=2 heads=6 kv_heads=3 d_qk=8 d_v=4 " + words).flops() /
           (2 * 6 * 2 * (8 + 4));
  };
  EXPECT_EQ(pairs("s_q=3 s_kv=5"), 15);
  EXPECT_EQ(pairs("s_q=3 s_kv=5 causal=top_left"), 1 + 2 + 3);
  EXPECT_EQ(pairs("s_q=3 s_kv=5 causal=bottom_right"), 3 + 4 + 5);
  EXPECT_EQ(pairs("s_q=5 s_kv=3 causal=top_left"), 1 + 2 + 3 + 3 + 3);
  EXPECT_EQ(pairs("s_q=5 s_kv=3 causal=bottom_right"), 1 + 2 + 3);
  EXPECT_EQ(pairs("s_q=5 s_kv=3 causal=top_left window=2"), 1 + 2 + 2 + 1);
  EXPECT_EQ(pairs("s_q=3 s_kv=5 causal=bottom_right window=4"), 3 + 4 + 4);
}

}  // namespace
}  // namespace hotplan::test
