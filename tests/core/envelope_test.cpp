#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <set>

#include "support/errors.hpp"

namespace hotplan::test {
namespace {

GemmArgs linear(std::int64_t rows) {
  return {.a = Tensor(nullptr, DType::f16, {rows, 64}),
          .b = Tensor(nullptr, DType::f16, {32, 64}).transposed(),
          .out = Tensor(nullptr, DType::f16, {rows, 32})};
}

TEST(Envelope, DrawsEveryMemberAndNoOther) {
  const Envelope envelope("gemm m=3..6 n=m k=16,8,4");
  std::set<std::int64_t> rows;
  std::set<std::int64_t> depths;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Problem problem = envelope.draw(seed);
    EXPECT_EQ(problem.size("n"), problem.size("m"));
    rows.insert(problem.size("m"));
    depths.insert(problem.size("k"));
  }
  EXPECT_EQ(rows, (std::set<std::int64_t>{3, 4, 5, 6}));
  EXPECT_EQ(depths, (std::set<std::int64_t>{4, 8, 16}));
  EXPECT_EQ(envelope.line(), "gemm dtype=f32 m=3..6 n=m k=4,8,16");
  EXPECT_EQ(envelope.smallest().line(), "gemm dtype=f32 m=3 n=3 k=4");
  EXPECT_FALSE(envelope.fixed());
  EXPECT_TRUE(Envelope(envelope.largest()).fixed());
}

TEST(Envelope, ComesFromTheSmallestAndLargestArguments) {
  EXPECT_EQ(gemm_envelope(linear(1), linear(512)).line(),
            "gemm dtype=f16 m=1..512 n=32 k=64 b=transposed");
}

TEST(Envelope, KeepsStridesThatDoNotFollowTheSizes) {
  const auto in_buffer_for_512 = [](std::int64_t rows) {
    GemmArgs args = linear(rows);
    args.a = Tensor(nullptr, DType::f16, {rows, 64}, {1, 512});
    return args;
  };
  EXPECT_EQ(gemm_envelope(in_buffer_for_512(2), in_buffer_for_512(512)).line(),
            "gemm dtype=f16 m=2..512 n=32 k=64 a=strides:1,512 b=transposed");
}

TEST(Envelope, RefusesEndsThatDifferInMoreThanSize) {
  GemmArgs activated = linear(512);
  activated.activation = Activation::relu;
  EXPECT_TRUE(is_rejected("activation=relu", [&] { gemm_envelope(linear(1), activated); }));
  EXPECT_TRUE(is_rejected("m=512", [&] { gemm_envelope(linear(512), linear(1)); }));
}

}  // namespace
}  // namespace hotplan::test
