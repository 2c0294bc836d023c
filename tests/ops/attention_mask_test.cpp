// Masks and lengths whose keys the CPU skips, splits or takes a shortcut for.
#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "support/attention_masks.hpp"

namespace hotplan::test::attention_reference {
namespace {

/// Few rows over keys that are split and read in two chunks, and several blocks of rows.
constexpr Sizes kFewQueries{.batch = 2, .k_heads = 1, .queries = 3, .keys = 1700, .d_qk = 4};
constexpr Sizes kManyQueries{.batch = 2, .k_heads = 1, .queries = 110, .keys = 125, .d_qk = 4};

class MaskTest : public testing::Test {
 protected:
  Attend on(const char* candidate) {
    return [=, this](const AttentionArgs& args) { attention(context, args, {.use = candidate}); };
  }
  testing::AssertionResult matches_reference(Inputs& in) {
    result = new_array(in.out_sizes(), random, Layouts::dense);
    return attends_as_reference(in, DType::f32, result, on("cpu/tiled"));
  }
  void mask_with(Inputs& in, std::string_view pattern, Unshown unshown) {
    const auto is_named = [&](const MaskPattern& each) { return each.name == pattern; };
    set_mask(in, *std::ranges::find_if(kMaskPatterns, is_named), unshown, DType::f32, random,
             Layouts::dense);
  }

  Context context{{.device = "cpu"}};
  std::mt19937 random{1};
  Array result{{1}, {1}};
};

class AttentionMaskPattern : public MaskTest, public testing::WithParamInterface<MaskPattern> {};

INSTANTIATE_TEST_SUITE_P(Cpu, AttentionMaskPattern, testing::ValuesIn(kMaskPatterns),
                         [](const auto& each) { return std::string(each.param.name); });

TEST_P(AttentionMaskPattern, GivesTheReferenceAsEachKindOfMask) {
  for (const Sizes& sizes : {kFewQueries, kManyQueries}) {
    check_mask_pattern(GetParam(), {DType::f32, sizes, Layouts::dense}, on("cpu/tiled"));
  }
  // The reference takes most of the time, so the other types get a small size.
  constexpr Sizes kSmall{.batch = 2, .k_heads = 1, .queries = 10, .keys = 125, .d_qk = 4};
  check_mask_pattern(GetParam(), {DType::bf16, kSmall, Layouts::random}, on("cpu/tiled"));
  check_mask_pattern(GetParam(), {DType::f16, kSmall, Layouts::random}, on("cpu/general"));
}

using AttentionMask = MaskTest;

// A NaN in v shows which keys were multiplied, since 0 times NaN is NaN.
TEST_F(AttentionMask, KeysThatItHidesFromAWholeBlockAreNotRead) {
  for (const Sizes& sizes : {kFewQueries, kManyQueries}) {
    for (const Unshown unshown : {Unshown::boolean, Unshown::minus_infinity, Unshown::lowest}) {
      Inputs in(sizes, random);
      mask_with(in, "left_padding", unshown);
      EXPECT_TRUE(matches_reference(in)) << sizes.queries;
      const std::vector<float> clean = result.memory();
      for_each_index(in.v.sizes(), [&](const Index& at) {
        const Place place{.batch = at[0], .head = 0, .position = 0, .key = 0, .keys = sizes.keys};
        if (at[2] < place.padding() - 16) in.v.at(at) = NAN;
      });
      // Only for the result: the reference multiplies keys at the lowest number.
      std::ignore = matches_reference(in);
      EXPECT_EQ(result.memory(), clean) << sizes.queries;
    }
  }
}

TEST_F(AttentionMask, ARowAllAtTheLowestNumberTellsKeysThatAreNotOrdinary) {
  for (const Sizes& sizes : {kFewQueries, kManyQueries}) {
    Inputs in(sizes, random);
    mask_with(in, "all_hidden", Unshown::lowest);
    for (Array* operand : {&in.q, &in.k, &in.v}) {
      const float before = std::exchange(operand->at({1, 0, 2, 3}), NAN);
      EXPECT_TRUE(matches_reference(in)) << sizes.queries;
      operand->at({1, 0, 2, 3}) = before;
    }
    // Scores so large that the mask's number does not absorb them. One key then takes it all.
    for_each_index(in.q.sizes(), [&](const Index& at) { in.q.at(at) = at[3] == 0 ? 1 : 0; });
    for_each_index(in.k.sizes(), [&](const Index& at) { in.k.at(at) = at[2] == 7 ? 1 : 0; });
    in.scale = 0x1p110;
    EXPECT_TRUE(matches_reference(in)) << "with a huge scale";
    in.scale = 1;
    in.k.at({0, 0, 7, 0}) = 0x1p110F;
    EXPECT_TRUE(matches_reference(in)) << "with a huge key";
  }
}

TEST_F(AttentionMask, ARowAllAtTheLowestNumberGetsEachKeyOfASplitBlockOnce) {
  constexpr MaskPattern kFirstRowWithGaps{"first_row_with_gaps", "qk", [](Place at) {
                                            return at.position == at.keys - 3 && at.key % 500 > 90;
                                          }};
  check_mask_pattern(kFirstRowWithGaps, {DType::f32, kFewQueries, Layouts::dense}, on("cpu/tiled"));
}

TEST_F(AttentionMask, AConstantOtherThanZeroIsAdded) {
  Inputs in(kManyQueries, random);
  Array& mask = in.mask.emplace(Index{kManyQueries.keys}, Index{1});
  for_each_index(mask.sizes(), [&](const Index& at) { mask.at(at) = at[0] < 64 ? -2 : 0; });
  EXPECT_TRUE(matches_reference(in));
}

TEST_F(AttentionMask, UnevenSequencesAllGetTheirKeysAndTheSameBitsOnAnyThreads) {
  // More sequences than the schedule sorts, of which a few are split.
  Inputs in({.batch = 70, .k_heads = 1, .queries = 1, .keys = 1300, .d_qk = 2}, random);
  std::vector<std::int32_t> lengths(70);
  for (std::int32_t& length : lengths) length = static_cast<std::int32_t>(random() % 60);
  lengths[3] = 700;
  lengths[40] = 1300;
  lengths[69] = 1299;
  set_lengths(in, lengths);
  const int threads = omp_get_max_threads();
  for (const bool masked : {false, true}) {
    if (masked) mask_with(in, "left_padding", Unshown::boolean);
    omp_set_num_threads(1);
    EXPECT_TRUE(matches_reference(in));
    const std::vector<float> serial = result.memory();
    omp_set_num_threads(5);
    EXPECT_TRUE(matches_reference(in));
    EXPECT_EQ(result.memory(), serial);
  }
  omp_set_num_threads(threads);
}

TEST_F(AttentionMask, SplitsTheKeysOfFullBlocksOfRows) {
  Inputs in({.heads = 1, .queries = 100, .keys = 1100, .d_qk = 4}, random);
  in.causal = Causal::bottom_right;
  mask_with(in, "left_padding", Unshown::boolean);
  EXPECT_TRUE(matches_reference(in));
}

}  // namespace
}  // namespace hotplan::test::attention_reference
