// The overlap rules against a count of addresses, on random views of one small buffer.
#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>
#include <vector>

#include "support/errors.hpp"
#include "support/host_array.hpp"

namespace hotplan::test {
namespace {

struct View {
  std::int64_t start;
  Index sizes;
  Index strides;

  std::multiset<std::int64_t> addresses() const {
    std::multiset<std::int64_t> all;
    for_each_index(sizes, [&](const Index& index) {
      all.insert(std::inner_product(index.begin(), index.end(), strides.begin(), start));
    });
    return all;
  }
};

TEST(Overlap, IsRefusedExactlyWhenTwoElementsShareAnAddress) {
  Context context({.device = "cpu"});
  std::mt19937 random(1);
  const auto between = [&](std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  const auto view = [&](const Index& sizes) {
    return View{between(190, 210), sizes, {between(-20, 20), between(-20, 20), between(-20, 20)}};
  };
  std::vector<float> buffer(400);
  std::vector<float> weights(64);
  int interleaved = 0;
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    const Index sizes{between(1, 3), between(1, 3), between(1, 3), between(1, 3)};
    const View a = view({sizes[0], sizes[1], sizes[2]});
    const View out = view({sizes[0], sizes[1], sizes[3]});
    const auto read = a.addresses();
    const auto written = out.addresses();
    const auto run = [&] {
      gemm(context, {.a = Tensor(&buffer[a.start], a.sizes, a.strides),
                     .b = Tensor(weights.data(), {sizes[0], sizes[2], sizes[3]}),
                     .out = Tensor(&buffer[out.start], out.sizes, out.strides)});
    };
    if (std::ranges::adjacent_find(written) != written.end()) {
      ASSERT_TRUE(is_rejected("out overlaps itself", run)) << round;
    } else if (std::ranges::find_first_of(read, written) != read.end()) {
      ASSERT_TRUE(is_rejected("out overlaps a", run)) << round;
      ++refused;
    } else {
      ASSERT_NO_THROW(run()) << round;
      interleaved += *read.begin() < *written.rbegin() && *written.begin() < *read.rbegin() ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(interleaved, 100);
}

TEST(Overlap, CountsBytesBetweenTypesOfDifferentSize) {
  Context context({.device = "cpu"});
  alignas(16) std::array<std::uint16_t, 8> memory{};
  const std::uint16_t weight = 0;
  const auto run = [&](std::size_t input) {
    gemm(context, {.a = Tensor(&memory.at(input), DType::f16, {1, 1}),
                   .b = Tensor(&weight, DType::f16, {1, 1}),
                   .out = Tensor(&memory[2], DType::f32, {1, 1})});
  };
  EXPECT_NO_THROW(run(1));
  EXPECT_TRUE(is_rejected("out overlaps a", [&] { run(3); }));
  EXPECT_NO_THROW(run(4));
}

}  // namespace
}  // namespace hotplan::test
