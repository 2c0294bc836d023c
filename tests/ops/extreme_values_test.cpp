#include "support/extreme_values.hpp"

#include <random>

namespace hotplan::test {
namespace {

class CpuExtremes : public testing::Test {
 protected:
  Context context{{.device = "cpu"}};
  ExtremeValues values{context, std::pmr::new_delete_resource(), [] {}};
};

TEST_F(CpuExtremes, AnAlphaOfZeroHidesNan) { values.expect_alpha_of_zero_to_hide_nan(); }

TEST_F(CpuExtremes, ActivationsMakeZeroOfMinusInfinity) {
  values.expect_activations_to_zero_minus_infinity<float>();
  values.expect_activations_to_zero_minus_infinity<double>();
}

TEST_F(CpuExtremes, F64IsRoundedOnce) {
  values.expect_f64_to_be_rounded_once(DType::f16);
  values.expect_f64_to_be_rounded_once(DType::bf16);
}

TEST_F(CpuExtremes, EqualValuesNormalizeToZero) {
  values.expect_equal_values_to_normalize_to_zero();
}

TEST_F(CpuExtremes, NormsOfValuesWhoseSquaresOverflowAreRight) {
  constexpr std::int64_t kRows = 9;
  constexpr std::int64_t kWidth = 2500;
  std::mt19937 random(1);
  // Along the rows, and across them.
  for (const Index& strides : {Index{kWidth, 1}, Index{1, kRows}}) {
    HostArray<float> x({kRows, kWidth}, strides);
    x.randomize(random);
    // From 1e6 to 1e38.
    for_each_index(x.sizes(), [&](const Index& at) {
      x.at(at) *= static_cast<float>(std::pow(10.0, 6 + (4 * at[0])));
    });
    const auto expect_normalized = [&](bool centred, const std::function<void(Tensor)>& call) {
      HostArray<float> out(x.sizes(), strides);
      call(out.tensor());
      for (std::int64_t row = 0; row < kRows; ++row) {
        double mean = 0;
        double squares = 0;
        for (std::int64_t at = 0; centred && at < kWidth; ++at)
          mean += double{x.at({row, at})} / kWidth;
        for (std::int64_t at = 0; at < kWidth; ++at) squares += std::pow(x.at({row, at}) - mean, 2);
        for (std::int64_t at = 0; at < kWidth; ++at) {
          ASSERT_NEAR(out.at({row, at}), (x.at({row, at}) - mean) / std::sqrt(squares / kWidth),
                      1e-5)
              << "row " << row;
        }
      }
    };
    expect_normalized(false, [&](Tensor out) { rms_norm(context, {.x = x.tensor(), .out = out}); });
    expect_normalized(true,
                      [&](Tensor out) { layer_norm(context, {.x = x.tensor(), .out = out}); });
    expect_normalized(true, [&](Tensor out) {
      std::vector<float> running(2 * kRows);
      batch_norm(context, {.x = x.tensor().transposed(),
                           .running_mean = Tensor(running.data(), {kRows}),
                           .running_var = Tensor(&running[kRows], {kRows}),
                           .out = out.transposed(),
                           .training = true});
    });
  }
}

}  // namespace
}  // namespace hotplan::test
