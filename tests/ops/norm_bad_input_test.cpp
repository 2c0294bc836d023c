#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <cmath>

#include "support/bad_input.hpp"

namespace hotplan::test {
namespace {

class LayerNormBadInput : public BadInput<LayerNormArgs, layer_norm> {
 public:
  LayerNormBadInput() {
    args = valid = {.x = Tensor(in.data(), {2, 4}), .out = Tensor(out.data(), {2, 4})};
  }
};

TEST_F(LayerNormBadInput, SizesThatDoNotFit) {
  args.out = Tensor(out.data(), {4, 2});
  EXPECT_TRUE(refused("layer_norm: out has sizes [4, 2] but x has [2, 4]"));
  args.weight = Tensor(in.data(), {1});
  EXPECT_TRUE(refused("weight has sizes [1] but x's last dimension is 4"));
  args.bias = Tensor(in.data(), {2, 4});
  EXPECT_TRUE(refused("bias has sizes [2, 4], which do not broadcast to [4]"));
  args.residual = Tensor(in.data(), {3, 4});
  EXPECT_TRUE(refused("residual has sizes [3, 4], which do not broadcast to [2, 4]"));
  args.x = Tensor(in.data(), std::span<const std::int64_t>{});
  EXPECT_TRUE(refused("x needs a dimension to normalize over"));
}

TEST_F(LayerNormBadInput, TypesAndScalars) {
  args.x = Tensor(in.data(), DType::f64, {2, 4});
  EXPECT_TRUE(refused("x is f64, not f32, f16 or bf16"));
  args.weight = Tensor(in.data(), DType::bf16, {4});
  EXPECT_TRUE(refused("weight is bf16 but x is f32"));
  args.epsilon = -0.5;
  EXPECT_TRUE(refused("epsilon is -0.5, not from 0 to"));
  args.epsilon = NAN;
  EXPECT_TRUE(refused("epsilon is nan"));
}

TEST_F(LayerNormBadInput, Outputs) {
  args.sum_out = Tensor(&out[8], {2, 4});
  EXPECT_TRUE(refused("there is a sum_out but no residual"));
  args.residual = args.x;
  args.sum_out = args.out;
  EXPECT_TRUE(refused("sum_out overlaps out"));
  args.x = Tensor(&out[1], {2, 4});
  EXPECT_TRUE(refused("out overlaps x, which starts 4 bytes from it"));
  args.weight = Tensor(out.data(), {4});
  EXPECT_TRUE(refused("out overlaps weight"));
}

using RmsNormBadInput = BadInput<RmsNormArgs, rms_norm>;

TEST_F(RmsNormBadInput, NamesItsOwnOp) {
  args = {.x = Tensor(in.data(), {4}), .out = Tensor(out.data(), {5})};
  EXPECT_TRUE(refused("rms_norm: out has sizes [5] but x has [4]"));
  EXPECT_TRUE(fails_with(ErrorCode::syntax, "'bias' is not a key",
                         [] { static_cast<void>(Problem("rms_norm width=4 bias=1")); }));
}

/// The running statistics lie in `out`, so that refused() watches them too.
class BatchNormBadInput : public BadInput<BatchNormArgs, batch_norm> {
 public:
  BatchNormBadInput() {
    args = valid = {.x = Tensor(in.data(), {2, 3}),
                    .running_mean = Tensor(&out[16], {3}),
                    .running_var = Tensor(&out[32], {3}),
                    .out = Tensor(out.data(), {2, 3}),
                    .training = true};
  }
};

TEST_F(BatchNormBadInput, SizesThatDoNotFit) {
  args.x = Tensor(in.data(), {6});
  EXPECT_TRUE(
      refused("batch_norm: x needs the dimensions [batch, channels, ...], but has sizes [6]"));
  args.running_var = Tensor(&out[32], {2});
  EXPECT_TRUE(refused("running_var has sizes [2] but x's dimension 1 is 3"));
  args.x = Tensor(in.data(), {1, 3});
  args.out = Tensor(out.data(), {1, 3});
  EXPECT_TRUE(refused("training needs 2 values or more for each channel, but x has 1"));
}

TEST_F(BatchNormBadInput, Momentum) {
  args.momentum = 1.5;
  EXPECT_TRUE(refused("momentum is 1.5, not from 0 to 1"));
}

TEST_F(BatchNormBadInput, RunningStatisticsAreOutputsOnlyInTraining) {
  args.running_mean = {};
  EXPECT_TRUE(refused("running_mean is required"));
  args.running_var = args.running_mean;
  EXPECT_TRUE(refused("running_mean overlaps running_var"));
  args.running_var = Tensor(&out[32], {3}, {0});
  EXPECT_TRUE(refused("running_var overlaps itself"));
  const Tensor read_only(static_cast<const float*>(in.data()), {3});
  args.running_var = read_only;
  EXPECT_TRUE(refused("running_var is read-only"));

  args.running_mean = args.running_var = read_only;
  args.training = false;
  batch_norm(context, args);
  EXPECT_EQ(out[0], 0);
}

}  // namespace
}  // namespace hotplan::test
