#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include "support/bad_input.hpp"

namespace hotplan::test {
namespace {

class GemmBadInput : public BadInput<GemmArgs, gemm> {
 public:
  GemmBadInput() {
    args = valid = {.a = Tensor(in.data(), {2, 3}),
                    .b = Tensor(in.data(), {3, 4}),
                    .out = Tensor(out.data(), {2, 4})};
  }
};

TEST_F(GemmBadInput, SizesThatDoNotFit) {
  args.b = Tensor(in.data(), {5, 4});
  EXPECT_TRUE(refused("gemm: a has 3 columns but b has 5 rows"));
  args.out = Tensor(out.data(), {4, 2});
  EXPECT_TRUE(refused("a @ b is 2 x 4 but out is 4 x 2"));
  args.a = Tensor(in.data(), {3});
  EXPECT_TRUE(refused("a needs 2 dimensions"));
  args.a = Tensor(in.data(), {5, 2, 3});
  EXPECT_TRUE(refused("a has sizes [5, 2, 3], which do not broadcast"));
  args.c = Tensor(in.data(), {3, 4});
  EXPECT_TRUE(refused("c has sizes [3, 4]"));
  args.bias = Tensor(in.data(), {2});
  EXPECT_TRUE(refused("bias has sizes [2] but out has 4 columns"));
  args.bias = Tensor(in.data(), {2, 4});
  EXPECT_TRUE(refused("bias has sizes [2, 4]"));
}

TEST_F(GemmBadInput, TypesAndOptions) {
  args.out = Tensor(out.data(), DType::f16, {2, 4});
  EXPECT_TRUE(refused("out is f16 but a is f32"));
  args.bias = Tensor(in.data(), DType::f64, {4});
  EXPECT_TRUE(refused("bias is f64 but out is f32"));
  args.activation = static_cast<Activation>(9);
  EXPECT_TRUE(refused("9 is not a value of activation"));
  args.beta = 0.5;
  EXPECT_TRUE(refused("beta is 0.5 but there is no c"));
  args.b = {};
  EXPECT_TRUE(refused("b is required"));
  EXPECT_TRUE(refused("'CPU!'", {.use = "CPU!"}));
}

TEST_F(GemmBadInput, Gated) {
  args.gated = true;
  EXPECT_TRUE(refused("half of a @ b is 2 x 2 but out is 2 x 4"));
  valid.gated = true;
  valid.out = Tensor(out.data(), {2, 2});
  args = valid;
  args.b = Tensor(in.data(), {3, 5});
  EXPECT_TRUE(refused("gated needs an even number of columns in b, not 5"));
  args.bias = Tensor(in.data(), {2});
  EXPECT_TRUE(refused("bias has sizes [2] but b has 4 columns"));
  args.c = args.out;
  EXPECT_TRUE(refused("c has sizes [2, 2], which do not broadcast to [1, 2, 4]"));
}

TEST_F(GemmBadInput, Fp8AndScales) {
  const Tensor small_a(in.data(), DType::f8_e4m3, {2, 3});
  const Tensor small_b(in.data(), DType::f8_e4m3, {3, 4});
  args.b = small_b;
  EXPECT_TRUE(refused("b is f8_e4m3, so a must be f16, bf16 or f8_e4m3, not f32"));
  args.a = small_a;
  EXPECT_TRUE(refused("b is f32 but a is f8_e4m3"));
  args.a_scale = Tensor(in.data(), {2});
  EXPECT_TRUE(refused("a_scale is given, but a is f32; only f8_e4m3 has a scale"));
  valid.a = small_a;
  valid.b = small_b;
  args = valid;
  args.out = Tensor(out.data(), DType::f8_e4m3, {2, 4});
  EXPECT_TRUE(refused("out is f8_e4m3, not f32, f16 or bf16"));
  args.a_scale = Tensor(in.data(), {1, 2});
  EXPECT_TRUE(
      refused("a_scale has sizes [1, 2], but needs one value, or one for each of the 2 rows"));
  args.b_scale = Tensor(in.data(), {3, 4});
  EXPECT_TRUE(refused("b_scale has sizes [3, 4]"));
  args.b_scale = Tensor(in.data(), DType::f16, {4});
  EXPECT_TRUE(refused("b_scale is f16, not f32"));
}

TEST_F(GemmBadInput, Pointers) {
  args.a = Tensor(nullptr, DType::f32, {2, 3});
  EXPECT_TRUE(refused("a is a null pointer"));
  args.b = Tensor(reinterpret_cast<char*>(in.data()) + 1, DType::f32, {3, 4});
  EXPECT_TRUE(refused("b is aligned to 1 bytes, but f32 needs 4"));
  args.out = Tensor(static_cast<const float*>(out.data()), {2, 4});
  EXPECT_TRUE(refused("out is read-only"));
  EXPECT_TRUE(refused("no workspace of 64 bytes", {.workspace = {nullptr, 64}}));
}

TEST_F(GemmBadInput, Overlaps) {
  args.out = Tensor(out.data(), {2, 4}, {0, 1});
  EXPECT_TRUE(refused("out overlaps itself"));
  args.a = Tensor(&out[7], {2, 3});
  EXPECT_TRUE(refused("out overlaps a, which starts 28 bytes from it"));
  args.c = Tensor(out.data(), {2, 4}, {1, 2});
  EXPECT_TRUE(refused("out overlaps c"));
  args.bias = Tensor(out.data(), {4});
  EXPECT_TRUE(refused("out overlaps bias"));
  EXPECT_TRUE(refused("the workspace overlaps b", {.workspace = {&in[8], 16}}));
}

TEST_F(GemmBadInput, SizesThatOverflow) {
  args.a = Tensor(in.data(), {2, 3}, {1LL << 62, 1});
  EXPECT_TRUE(refused("a is too large"));
  args.a = Tensor(in.data(), {1LL << 40, 1LL << 40}, {0, 0});
  args.b = Tensor(in.data(), {1LL << 40, 4}, {0, 0});
  args.out = Tensor(out.data(), {1LL << 40, 4});
  EXPECT_TRUE(refused("a is too large"));
}

}  // namespace
}  // namespace hotplan::test
