#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <cmath>

#include "support/bad_input.hpp"

namespace hotplan::test {
namespace {

class AttentionBadInput : public BadInput<AttentionArgs, attention> {
 public:
  AttentionBadInput() {
    args = valid = {.q = input({2, 4, 2, 3}),
                    .k = input({2, 2, 5, 3}),
                    .v = input({2, 2, 5, 2}),
                    .out = Tensor(out.data(), {2, 4, 2, 2})};
  }

  Tensor input(Extents sizes, DType dtype = DType::f32) { return {in.data(), dtype, sizes}; }
};

TEST_F(AttentionBadInput, SoftCapsSinksAndLse) {
  for (const double cap : {-1.0, 1e-40, 1e40, std::nan("")}) {
    args.softcap = cap;
    EXPECT_TRUE(refused("neither 0 nor from 1e-30 to 1e+30")) << cap;
  }
  args.sinks = input({1});
  EXPECT_TRUE(refused("sinks has sizes [1] but the number of heads is 4"));
  args.sinks = input({4}, DType::bf16);
  EXPECT_TRUE(refused("sinks is bf16 but q is f32"));
  args.lse = Tensor(&out[32], {2, 2, 4});
  EXPECT_TRUE(refused("has sizes [2, 4, 2] but lse has [2, 2, 4]"));
  args.lse = Tensor(&out[32], DType::f16, {2, 4, 2});
  EXPECT_TRUE(refused("lse is f16, not f32"));
  args.lse = Tensor(&out[31], {2, 4, 2});
  EXPECT_TRUE(refused("out overlaps lse"));
}

TEST_F(AttentionBadInput, SizesThatDoNotFit) {
  args.q = input({4, 2, 3});
  EXPECT_TRUE(refused(
      "attention: q needs the 4 dimensions [batch, heads, length, dim], but has sizes [4, 2, 3]"));
  args.k = input({2, 2, 5, 2});
  EXPECT_TRUE(refused("q has a head size of 3 but k of 2"));
  args.v = input({2, 2, 4, 2});
  EXPECT_TRUE(refused("k has 5 keys but v has 4 values"));
  args.out = Tensor(out.data(), {2, 4, 2, 3});
  EXPECT_TRUE(refused("the result has sizes [2, 4, 2, 2] but out has [2, 4, 2, 3]"));
  args.k = input({3, 1, 5, 3});
  EXPECT_TRUE(refused("k has sizes [3, 1, 5, 3], which do not broadcast to [2, 1, 5, 3]"));
  args.mask = input({2, 4});
  EXPECT_TRUE(refused("mask has sizes [2, 4], which do not broadcast to [2, 4, 2, 5]"));
  args.mask = input({3, 1, 1, 1, 5});
  EXPECT_TRUE(refused("mask has sizes [3, 1, 1, 1, 5]"));
  args.kv_lengths = input({3}, DType::i32);
  EXPECT_TRUE(refused("kv_lengths has sizes [3], which do not broadcast to [2]"));
  args.q = input({2, 4, 2, 0});
  args.k = input({2, 2, 5, 0});
  EXPECT_TRUE(refused("q and k have a head size of 0"));
}

TEST_F(AttentionBadInput, HeadsThatDoNotGroup) {
  args.k = input({1, 3, 5, 3});
  EXPECT_TRUE(refused("k has 3 heads, which do not divide q's 4"));
  args.v = input({1, 5, 5, 2});
  EXPECT_TRUE(refused("v has 5 heads, which do not divide q's 4"));
  args.k = input({2, 0, 5, 3});
  EXPECT_TRUE(refused("k has 0 heads, which do not divide q's 4"));
}

TEST_F(AttentionBadInput, Types) {
  args.q = input({2, 4, 2, 3}, DType::i32);
  EXPECT_TRUE(refused("q is i32, not f32, f16 or bf16"));
  args.k = input({2, 2, 5, 3}, DType::f16);
  EXPECT_TRUE(refused("k is f16 but q is f32"));
  args.v = input({2, 2, 5, 2}, DType::bf16);
  EXPECT_TRUE(refused("v is bf16 but q is f32"));
  args.out = Tensor(out.data(), DType::f64, {2, 4, 2, 2});
  EXPECT_TRUE(refused("out is f64 but q is f32"));
  args.mask = input({5}, DType::f16);
  EXPECT_TRUE(refused("mask is f16, not bool, f32 or q's f32"));
  args.kv_lengths = input({2});
  EXPECT_TRUE(refused("kv_lengths is f32, not i32"));
}

TEST_F(AttentionBadInput, OptionsAndScale) {
  args.causal = static_cast<Causal>(3);
  EXPECT_TRUE(refused("3 is not a value of causal"));
  args.window = 4;
  EXPECT_TRUE(refused("window is 4 but causal is not set"));
  args.window = INT64_MAX;
  EXPECT_TRUE(refused("window is 9223372036854775807 but causal is not set"));
  args.causal = Causal::top_left;
  args.window = -1;
  EXPECT_TRUE(refused("-1 is not a value of window"));
  args.scale = 1e39;
  EXPECT_TRUE(refused("scale is 1e+39, which is not finite in f32"));
  args.scale = NAN;
  EXPECT_TRUE(refused("scale is nan"));
}

TEST_F(AttentionBadInput, PointersAndOverlaps) {
  args.v = {};
  EXPECT_TRUE(refused("v is required"));
  args.kv_lengths = Tensor(nullptr, DType::i32, {2});
  EXPECT_TRUE(refused("kv_lengths is a null pointer"));
  args.out = Tensor(static_cast<const float*>(out.data()), {2, 4, 2, 2});
  EXPECT_TRUE(refused("out is read-only"));
  args.out = Tensor(out.data(), {2, 4, 2, 2}, {16, 0, 2, 1});
  EXPECT_TRUE(refused("out overlaps itself"));
  args.mask = Tensor(&out[3], {5});
  EXPECT_TRUE(refused("out overlaps mask, which starts 12 bytes from it"));
  args.q = args.out;
  args.k = args.v;
  EXPECT_TRUE(refused("out overlaps q"));
  args.k = Tensor(in.data(), {2, 2, 5, 3}, {1LL << 62, 15, 3, 1});
  EXPECT_TRUE(refused("k is too large"));
}

}  // namespace
}  // namespace hotplan::test
