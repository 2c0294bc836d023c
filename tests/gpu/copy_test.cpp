#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "support/fixture.hpp"
#include "support/random_lines.hpp"
#include "support/stream_gate.hpp"

namespace hotplan::gpu_support {
namespace {

using Copy = GpuTest;

TEST_F(Copy, RandomOnesAreRight) {
  test::RandomLines lines(2);
  for (int round = 0; round < 150; ++round) {
    EXPECT_TRUE(
        solves(context(), lines.copy(round % 10 == 0 ? 6000000 : 200000), {.stream = stream()}));
  }
}

/// A tensor in a buffer that ends with it, so that a memory checker sees any access beyond.
struct Placement {
  using Sizes = std::vector<std::int64_t>;

  /// Its dimensions lie in a random order, some with gaps between them and perhaps one backwards.
  Placement(const Sizes& extents, bool may_reverse, std::mt19937& random)
      : sizes(extents), strides(extents.size()) {
    std::vector<std::size_t> order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::int64_t stride = 1;
    for (const std::size_t dim : order) {
      strides[dim] = stride;
      words += stride * (sizes[dim] - 1);
      stride = (stride * sizes[dim]) + (random() % 4 == 0 ? std::int64_t(random() % 9) : 0);
    }
    const std::int64_t reach = strides[order.back()] * (sizes[order.back()] - 1);
    if (may_reverse && random() % 3 == 0) {
      strides[order.back()] *= -1;
      first = (reach + 7) / 8 * 8;
      words += first - reach;
    }
  }

  Tensor in(const DeviceArray<std::uint16_t>& buffer) const {
    return {buffer.data() + first, DType::bf16, sizes, strides};
  }

  Sizes sizes;
  Sizes strides;
  std::int64_t first = 0;
  std::int64_t words = 1;
};

void copy_on_host(const Placement& x, const std::uint16_t* from, const Placement& out,
                  std::uint16_t* to, std::size_t dim = 0) {
  const std::int64_t size = x.sizes[dim];
  const std::int64_t x_stride = x.strides[dim];
  const std::int64_t out_stride = out.strides[dim];
  const bool last = dim + 1 == x.sizes.size();
  for (std::int64_t index = 0; index < size; ++index, from += x_stride, to += out_stride) {
    if (last) {
      *to = *from;
    } else {
      copy_on_host(x, from, out, to, dim + 1);
    }
  }
}

class LargeCopy : public GpuTest, public testing::WithParamInterface<int> {};

// Large enough for Hopper's chunked kernel, whose runs start and end anywhere in a chunk.
TEST_P(LargeCopy, MovesEveryWordAndNoOther) {
  constexpr double kElements = 7.5e6;
  constexpr std::uint16_t kPoison = 0xffff;
  std::mt19937 random(GetParam());
  const int rank = 2 + (GetParam() % 5);
  Placement::Sizes sizes(rank);
  double left = kElements;
  for (int dim = 0; dim < rank; ++dim) {
    const double spread = dim + 1 == rank ? 1 : std::uniform_real_distribution(0.4, 2.0)(random);
    sizes[dim] = std::llround(std::pow(left, 1.0 / (rank - dim)) * spread);
    left /= static_cast<double>(sizes[dim]);
  }
  const Placement x(sizes, GetParam() % 4 == 0, random);
  const Placement out(sizes, true, random);

  std::vector<std::uint16_t> values(x.words);
  for (std::uint16_t& value : values) value = random() % kPoison;
  std::vector<std::uint16_t> expected(out.words, kPoison);
  DeviceArray<std::uint16_t> from(x.words);
  DeviceArray<std::uint16_t> to(out.words);
  from.tile(values);
  to.tile(expected);
  copy_on_host(x, values.data() + x.first, out, expected.data() + out.first);

  const CopyArgs args{.x = x.in(from), .out = out.in(to)};
  copy(context(), args, {.stream = stream()});
  cuda::check(cudaStreamSynchronize(stream()), "finishing the copy");
  std::vector<std::uint16_t> found(out.words);
  cuda::check(cudaMemcpy(found.data(), to.data(), to.bytes(), cudaMemcpyDefault), "cudaMemcpy");
  EXPECT_TRUE(found == expected) << copy_problem(args).line();
}

INSTANTIATE_TEST_SUITE_P(, LargeCopy, testing::Range(0, 60));

// A copy may start before the kernel ahead of it has ended, but must not touch memory until then.
TEST_F(Copy, WaitsForTheCopyThatWritesItsInput) {
  for (const std::int64_t side : {301, 3701}) {
    DeviceArray<__half> first(side * side);
    DeviceArray<__half> second(side * side);
    const DeviceArray<__half> source(side * side, 3);
    const auto turn = [&](const DeviceArray<__half>& x, const DeviceArray<__half>& out) {
      copy(context(), {.x = x.view({side, side}).transposed(), .out = out.view({side, side})},
           {.stream = stream()});
    };
    turn(source, first);
    first.fill(kNan);
    second.fill(kNan);
    StreamGate gate(stream());
    turn(source, first);
    turn(first, second);
    turn(second, first);
    ASSERT_TRUE(gate.open());
    EXPECT_TRUE(all_are(first.read(), 3));
  }
}

}  // namespace
}  // namespace hotplan::gpu_support
