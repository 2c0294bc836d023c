// Gated, FP8 and grouped products, and the CPU's candidate for them.
#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>
#include <omp.h>

#include <array>
#include <cmath>
#include <future>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "support/bad_input.hpp"
#include "support/host_array.hpp"

namespace hotplan::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST(GatedGemm, MultipliesTheActivatedFirstHalfByTheSecond) {
  Context context({.device = "cpu"});
  // In f8_e4m3: 1 and 2; and 1, -1, 2, 4 above 0.5, 0.5, 1, 1.
  const std::array<std::uint8_t, 2> a{0x38, 0x40};
  const std::array<std::uint8_t, 8> b{0x38, 0xb8, 0x40, 0x48, 0x30, 0x30, 0x38, 0x38};
  const std::array a_scale{0.5F};
  const std::array b_scale{1.F, 2.F, 3.F, 4.F};
  const std::array bias{1.F, -1.F, 0.5F, 0.F};
  for (const char* use : {"cpu/blocked", "cpu/general"}) {
    std::array out{kNan, kNan};
    gemm(context,
         {.a = Tensor(a.data(), DType::f8_e4m3, {1, 2}),
          .b = Tensor(b.data(), DType::f8_e4m3, {2, 4}),
          .bias = Tensor(bias.data(), {4}),
          .out = Tensor(out.data(), {1, 2}),
          .activation = Activation::relu,
          .gated = true,
          .a_scale = Tensor(a_scale.data(), {1}),
          .b_scale = Tensor(b_scale.data(), {4})},
         {.use = use});
    // Before the activation the row is 2, -1, 6.5, 12.
    EXPECT_EQ(out, (std::array{13.F, 0.F})) << use;
  }
}

TEST(GroupedGemm, TakesAnyStarts) {
  Context context({.device = "cpu"});
  const std::array a{kNan, 1.F, 2.F, 3.F, 4.F};
  const std::array b{10.F, kNan, 100.F};
  const auto result = [&](std::array<std::int32_t, 4> starts, const char* use) {
    std::array out{kNan, kNan, kNan, kNan, kNan};
    grouped_gemm(context,
                 {.a = Tensor(a.data(), {5, 1}),
                  .b = Tensor(b.data(), {3, 1, 1}),
                  .starts = Tensor(starts.data(), {4}),
                  .out = Tensor(out.data(), {5, 1})},
                 {.use = use});
    return out;
  };
  using Rows = std::array<float, 5>;
  using Limits = std::numeric_limits<std::int32_t>;
  for (const char* use : {"cpu/blocked", "cpu/general"}) {
    EXPECT_EQ(result({1, 3, 3, 4}, use), (Rows{0, 10, 20, 300, 0})) << use;
    EXPECT_EQ(result({1, 2, Limits::min(), Limits::max()}, use), (Rows{0, 10, 200, 300, 400}))
        << use;
    EXPECT_EQ(result({9, 1, 2, 3}, use), Rows{}) << use;
    EXPECT_EQ(result({-7, -6, -5, -4}, use), Rows{}) << use;
  }
}

TEST(GemmLines, HaveTheDefaultsOfACall) {
  const Problem call = gemm_problem({.a = Tensor(nullptr, DType::f8_e4m3, {2, 3, 16}),
                                     .b = Tensor(nullptr, DType::f8_e4m3, {16, 8}),
                                     .out = Tensor(nullptr, DType::bf16, {2, 3, 4}),
                                     .gated = true,
                                     .a_scale = Tensor(nullptr, DType::f32, {2, 3, 1})});
  EXPECT_EQ(call.line(), "gemm dtype=f8_e4m3 m=6 n=4 k=16 a_scale=1 gated=1");
  EXPECT_EQ(call.flops(), 2 * 6 * 8 * 16);
  EXPECT_TRUE(is_rejected("cannot be out", [] { Problem("gemm m=2 n=2 k=2 gated=1 c=out"); }));
}

/// Between them they pass every limit of a panel, a chunk of k, a range of columns and a wave.
TEST(CpuBlocked, IsRightAtEveryEdge) {
  Context context({.device = "cpu"});
  for (const std::string line : {
           "gemm dtype=bf16 m=1..70 n=1..20 k=4090..4200 b=transposed gated=1",
           "gemm dtype=bf16 m=60..300 n=1..9 k=2040..2090 b=transposed bias=1",
           "gemm dtype=bf16 m=250..300 n=250..300 k=1..9 b=transposed gated=1",
           "gemm dtype=bf16 b_dtype=f8_e4m3 m=1..30 n=120..140 k=250..300 b_scale=1 gated=1",
           "gemm dtype=f8_e4m3 m=1..70 n=1..40 k=1000..1100 a=transposed b=transposed a_scale=1",
           "gemm dtype=f16 m=1..110 n=1..20 k=500..1100 b=transposed gated=1 c=1",
           "gemm dtype=f64 m=1..60 n=100..170 k=64..140 gated=1 workspace_limit=50000",
           "gemm dtype=f32 m=1..20 n=2000..4200 k=1..9 gated=1",
           "grouped_gemm dtype=bf16 groups=7 rows=1..400 n=1..70 k=1..300 workspace_limit=30000",
       }) {
    const Envelope envelope(line + " use=cpu/blocked");
    Sample sample(context, envelope);
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      sample.select(envelope.draw(seed));
      EXPECT_EQ(sample.check(context).failure, "") << envelope.draw(seed).line();
    }
  }
}

TEST(CpuBlocked, GivesTheSameBitsOnAnyNumberOfThreads) {
  Context context({.device = "cpu"});
  std::mt19937 random(1);
  HostArray<float> values({300, 200}, {200, 1});
  values.randomize(random);
  const auto on_threads = [&](int threads) {
    omp_set_num_threads(threads);
    HostArray<float> out({197, 150}, {150, 1});
    const Tensor all = values.tensor();
    gemm(context,
         {.a = all.sliced(0, 0, 197), .b = all.transposed(), .out = out.tensor(), .gated = true});
    return out.memory();
  };
  const std::vector<float> alone = std::async(std::launch::async, on_threads, 1).get();
  for (const int threads : {2, 7}) {
    EXPECT_EQ(std::async(std::launch::async, on_threads, threads).get(), alone) << threads;
  }
}

class GroupedBadInput : public BadInput<GroupedGemmArgs, grouped_gemm> {
 public:
  GroupedBadInput() {
    args = valid = {.a = input({5, 3}),
                    .b = input({2, 3, 4}),
                    .starts = input({3}, DType::i32),
                    .out = Tensor(out.data(), {5, 4})};
  }

  Tensor input(Extents sizes, DType dtype = DType::f32) { return {in.data(), dtype, sizes}; }
};

TEST_F(GroupedBadInput, SizesAndTypes) {
  args.a = input({1, 5, 3});
  EXPECT_TRUE(refused("grouped_gemm: a needs the dimensions [rows, k], but has sizes [1, 5, 3]"));
  args.b = input({3, 4});
  EXPECT_TRUE(refused("b needs the dimensions [groups, k, n]"));
  args.b = input({2, 2, 4});
  EXPECT_TRUE(refused("a has 3 columns but b has 2 rows"));
  args.starts = input({2}, DType::i32);
  EXPECT_TRUE(refused("starts has 2 elements, but needs one more than b's 2 groups"));
  args.starts = input({3});
  EXPECT_TRUE(refused("starts is f32, not i32"));
  args.gated = true;
  EXPECT_TRUE(refused("the result has sizes [5, 2] but out has [5, 4]"));
  args.bias = input({2, 1});
  EXPECT_TRUE(refused("bias has sizes [2, 1] but the number of b's columns is 4"));
  args.bias = input({3, 4});
  EXPECT_TRUE(refused("bias has sizes [3, 4], which do not broadcast to [2, 4]"));
  args.b_scale = input({2});
  EXPECT_TRUE(
      refused("b_scale has sizes [2], but needs one value, or one for each of the 4 columns"));
  args.starts = Tensor(out.data(), DType::i32, {3});
  EXPECT_TRUE(refused("out overlaps starts"));
}

}  // namespace
}  // namespace hotplan::test
