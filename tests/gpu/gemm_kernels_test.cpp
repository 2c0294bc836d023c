// The tensor-core kernels of the cuda provider, each by its name.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "support/captured_graph.hpp"
#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

class GemmKernel : public ProviderTest {
 protected:
  void SetUp() override {
    ProviderTest::SetUp();
    if (!IsSkipped() && GetParam() == std::string("cuda/hopper") && !is_hopper()) {
      GTEST_SKIP() << "needs compute capability 9.0";
    }
  }

  /// Log-uniform, so that sizes meet every tile shape and split.
  std::string size(const char* name, double most, int multiple = 1) {
    const double drawn = std::pow(most / multiple, std::uniform_real_distribution()(random_));
    return std::string(" ") + name + "=" + std::to_string(std::lround(drawn) * multiple);
  }
  std::string one_of(std::initializer_list<const char*> choices) {
    return std::string(" ") + choices.begin()[random_() % choices.size()];
  }
  std::string types_and_epilogue() {
    std::string text =
        one_of({"dtype=bf16 b=transposed", "dtype=f16 b=transposed", "dtype=bf16", "dtype=f16",
                "dtype=bf16 out_dtype=f32", "dtype=bf16 b_dtype=f8_e4m3 b=transposed b_scale=1",
                "dtype=f16 b_dtype=f8_e4m3 b=transposed",
                "dtype=f8_e4m3 b=transposed a_scale=1 b_scale=1"});
    text += one_of(
        {"", "activation=relu", "activation=silu", "activation=gelu", "activation=gelu_tanh"});
    text += one_of({"", "bias=1"});
    return text + one_of({"", "", "gated=1"});
  }

 private:
  std::mt19937 random_{1};
};

TEST_P(GemmKernel, RandomProblemsAreRight) {
  for (int round = 0; round < 120; ++round) {
    std::string line = "gemm" + types_and_epilogue();
    line += size("m", 1500);
    line += size("n", 2048, 16);
    line += size("k", 2048, 16);
    line += one_of({"", "", "", "c=1", "out=transposed", "out_align=4", "batch=3"});
    EXPECT_TRUE(solves(context(), line, options()));
  }
}

TEST_P(GemmKernel, RandomGroupsAreRight) {
  for (int round = 0; round < 50; ++round) {
    std::string line = "grouped_gemm" + types_and_epilogue();
    line += size("groups", 80);
    line += size("rows", 3000);
    line += size("n", 1024, 16);
    line += size("k", 512, 16);
    EXPECT_TRUE(solves(context(), line, options()));
  }
}

TEST_P(GemmKernel, BlocksThatTakeManyTilesAreRight) {
  for (const char* line :
       {"gemm dtype=bf16 m=5003 n=2056 k=200 b=transposed bias=1 activation=gelu",
        "gemm dtype=f16 m=2500 n=1928 k=136 gated=1 activation=silu",
        "gemm dtype=bf16 m=4099 n=2050 k=72 b=transposed c=out",
        "gemm dtype=bf16 b_dtype=f8_e4m3 m=2100 n=2064 k=272 b=transposed b_scale=1 gated=1",
        "gemm dtype=f8_e4m3 m=2100 n=4112 k=400 b=transposed a_scale=1 b_scale=1",
        "grouped_gemm dtype=bf16 groups=5 rows=6001 n=1024 k=136 b=transposed bias=1",
        "grouped_gemm dtype=f16 groups=150 rows=2000 n=520 k=72 gated=1 activation=silu"}) {
    EXPECT_TRUE(solves(context(), line, options()));
  }
}

TEST_P(GemmKernel, EveryFp8WeightIsWidenedExactly) {
  constexpr std::int64_t kCodes = 256;
  constexpr std::int64_t kDepth = 16;
  std::vector<std::uint8_t> codes(kCodes * kDepth);
  for (int code = 0; code < kCodes; ++code) codes[(code * kDepth) + (code % kDepth)] = code;
  DeviceArray<std::uint8_t> weights(kCodes * kDepth);
  weights.tile(codes);
  const auto expect_exact = [&]<class Element>(const DeviceArray<Element>& ones) {
    const DeviceArray<float> out(kCodes, 1234);
    gemm(context(),
         {.a = ones.view({1, kDepth}),
          .b = Tensor(weights.data(), DType::f8_e4m3, {kCodes, kDepth}).transposed(),
          .out = out.view({1, kCodes})},
         options());
    for (int code = 0; const float value : out.read()) {
      const int exponent = code / 8 % 16;
      const float magnitude = std::ldexp(static_cast<float>((code % 8) + (exponent == 0 ? 0 : 8)),
                                         std::max(exponent, 1) - 10);
      EXPECT_TRUE(code % 128 == 127 ? std::isnan(value)
                                    : value == (code < 128 ? magnitude : -magnitude))
          << code << " became " << value;
      ++code;
    }
  };
  expect_exact(DeviceArray<__half>(kDepth, 1));
  expect_exact(DeviceArray<__nv_bfloat16>(kDepth, 1));
}

TEST_P(GemmKernel, SplitSumsHaveTheSameBitsEveryTime) {
  constexpr std::int64_t kRows = 5;
  constexpr std::int64_t kColumns = 256;
  constexpr std::int64_t kDepth = 8192;
  std::vector<__half> values;
  values.reserve(1009);
  for (int at = 0; at < 1009; ++at) values.emplace_back(std::sin(static_cast<float>(at)));
  DeviceArray<__half> inputs(kColumns * kDepth);
  inputs.tile(values);
  DeviceArray<float> out(kRows * kColumns);
  const auto result = [&] {
    out.fill(kNan);
    gemm(context(),
         {.a = inputs.view({kRows, kDepth}),
          .b = inputs.view({kColumns, kDepth}).transposed(),
          .out = out.view({kRows, kColumns})},
         options());
    return out.read();
  };
  const std::vector<float> first = result();
  for (int round = 0; round < 30; ++round) ASSERT_EQ(result(), first);
}

// A launch may begin before the previous one has ended.
TEST_P(GemmKernel, EachCallSeesWhatThePreviousOneWrote) {
  constexpr int kCalls = 100;
  for (const std::int64_t size : {256, 2048}) {
    // The product is the mean of a's row times that of b's column, so each call adds 1.
    const DeviceArray<__half> ones(size * size, 1);
    const DeviceArray<__half> even(size * size, 0);
    const DeviceArray<__half> odd(size * size, kNan);
    const CapturedGraph graph(stream(), [&] {
      for (int call = 0; call < kCalls; ++call) {
        const Tensor previous = (call % 2 == 0 ? even : odd).view({size, size});
        const Tensor fixed = ones.view({size, size});
        gemm(context(),
             {.a = call % 4 < 2 ? previous : fixed,
              .b = call % 4 < 2 ? fixed : previous,
              .bias = ones.view({size}),
              .out = (call % 2 == 0 ? odd : even).view({size, size}),
              .alpha = 1.0 / static_cast<double>(size)},
             options());
      }
    });
    graph.launch(stream());
    EXPECT_TRUE(all_are(even.read(), kCalls)) << size;
  }
}

TEST_P(GemmKernel, ACapturedGroupedGemmFollowsItsStarts) {
  constexpr std::int64_t kRows = 300;
  constexpr std::int64_t kSize = 64;
  const DeviceArray<__half> a(kRows * kSize, 1);
  std::vector<__half> numbers;
  for (const float group : {1.0F, 2.0F, 3.0F})
    numbers.insert(numbers.end(), kSize * kSize, __half(group));
  DeviceArray<__half> b(3 * kSize * kSize);
  b.tile(numbers);
  DeviceArray<std::int32_t> starts(4);
  DeviceArray<__half> out(kRows * kSize);
  const CapturedGraph graph(stream(), [&] {
    grouped_gemm(context(),
                 {.a = a.view({kRows, kSize}),
                  .b = b.view({3, kSize, kSize}),
                  .starts = starts.view({4}),
                  .out = out.view({kRows, kSize})},
                 options());
  });
  for (const std::vector<std::int32_t>& given :
       std::vector<std::vector<std::int32_t>>{{0, 1, 2, 300}, {7, 7, 290, 293}, {0, 0, 0, 0}}) {
    starts.tile(given);
    out.fill(kNan);
    graph.launch(stream());
    const std::vector<float> results = out.read();
    for (std::int64_t at = 0; at < kRows * kSize; ++at) {
      const auto begun = std::ranges::upper_bound(given, at / kSize) - given.begin();
      ASSERT_EQ(results[at], begun % 4 * kSize) << "row " << at / kSize;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, GemmKernel, testing::Values("cuda/hopper", "cuda/portable"),
                         [](const auto& use) { return std::string(use.param).substr(5); });

}  // namespace
}  // namespace hotplan::gpu_support
