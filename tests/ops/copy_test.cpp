#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "support/typed_copy.hpp"

namespace hotplan::test {
namespace {

TEST(Copy, ScalesAndWidensBetweenRandomLayouts) {
  Context context({.device = "cpu"});
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    Index sizes(round % 5);
    std::ranges::generate(sizes, [&] { return 1 + (random() % (sizes.size() < 3 ? 150 : 9)); });
    auto values = HostArray<float>::in_random_layout(sizes, random);
    values.randomize(random);
    TypedCopy x(values, std::array{DType::f32, DType::f16, DType::bf16}[round % 3]);
    auto out = HostArray<double>::in_random_layout(sizes, random);
    copy(context, {.x = x.tensor(), .out = out.tensor(), .alpha = 0.1});
    std::int64_t count = 0;
    for_each_index(sizes, [&](const Index& index) {
      ASSERT_EQ(out.at(index), 0.1 * x.at(index));
      ++count;
    });
    EXPECT_EQ(std::ranges::count_if(out.memory(), [](double value) { return !std::isnan(value); }),
              count);
  }
}

TEST(Copy, MovesEveryBitPatternUnchanged) {
  Context context({.device = "cpu"});
  std::vector<std::uint16_t> x(1 << 16);
  std::iota(x.begin(), x.end(), 0);
  std::vector<std::uint16_t> out(x.size());
  copy(context, {.x = Tensor(x.data(), DType::f16, {256, 256}),
                 .out = Tensor::column_major(out.data(), DType::f16, {256, 256})});
  for (std::size_t at = 0; at < out.size(); ++at) ASSERT_EQ(out[at], (at % 256 * 256) + (at / 256));
}

TEST(Copy, BroadcastsAndScalesInPlace) {
  Context context({.device = "cpu"});
  const std::vector<float> row{1, 2, 3};
  std::vector<float> out(6, NAN);
  const Tensor matrix(out.data(), {2, 3});
  copy(context, {.x = Tensor(row.data(), {3}), .out = matrix});
  copy(context, {.x = matrix, .out = matrix, .alpha = -2});
  EXPECT_EQ(out, std::vector<float>({-2, -4, -6, -2, -4, -6}));
}

}  // namespace
}  // namespace hotplan::test
