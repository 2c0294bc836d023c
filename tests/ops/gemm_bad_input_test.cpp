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
