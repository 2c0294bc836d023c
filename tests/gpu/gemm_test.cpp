// Results that the conformance suite does not reach.
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "support/conformance.hpp"
#include "support/fixture.hpp"
#include "support/random_lines.hpp"

namespace hotplan::gpu_support {
namespace {

using Gemm = ProviderTest;
using GemmRouting = GpuTest;

TEST_P(Gemm, EachOperandMayLoseItsAlignmentAfterPlanning) {
  constexpr std::int64_t kSize = 64;
  constexpr std::int64_t kElements = kSize * kSize;
  const DeviceArray<__half> ones(kElements + 1, 1);
  DeviceArray<__half> out(kElements + 1);
  for (const std::string shifted : {"nothing", "bias", "a", "b", "c", "out"}) {
    const auto first = [&](const char* operand) { return shifted == operand ? 1 : 0; };
    out.fill(kNan);
    gemm(context(),
         {.a = ones.view({kSize, kSize}, first("a")),
          .b = ones.view({kSize, kSize}, first("b")),
          .c = ones.view({kSize, kSize}, first("c")),
          .bias = ones.view({kSize}, first("bias")),
          .out = out.view({kSize, kSize}, first("out")),
          .beta = 2},
         options());
    EXPECT_TRUE(all_are(out.read(first("out"), kElements), 67)) << shifted << " shifted";
  }
}

TEST_P(Gemm, ReadsCOnlyWhenBetaIsNotZero) {
  const DeviceArray<float> ones(21, 1);
  DeviceArray<float> c(35);
  DeviceArray<float> out(35);
  for (const Tensor& layout : {c.view({5, 7}), c.view({7, 5}).transposed(), c.view({1, 7})}) {
    GemmArgs args{
        .a = ones.view({5, 3}), .b = ones.view({3, 7}), .c = layout, .out = out.view({5, 7})};
    c.fill(kNan);
    out.fill(kNan);
    gemm(context(), args, options());
    EXPECT_TRUE(all_are(out.read(), 3));
    c.fill(1);
    args.beta = 1;
    gemm(context(), args, options());
    EXPECT_TRUE(all_are(out.read(), 4));
  }
}

TEST_P(Gemm, KeepsF32PrecisionUnlessTf32IsAskedFor) {
  constexpr float kBeyondTf32 = 1 + 0x1p-14F;
  const DeviceArray<float> a(256 * 256, kBeyondTf32);
  const DeviceArray<float> b(256 * 256, 1);
  const DeviceArray<float> out(256 * 256, kNan);
  gemm(context(), {.a = a.view({256, 256}), .b = b.view({256, 256}), .out = out.view({256, 256})},
       options());
  EXPECT_TRUE(all_are(out.read(), 256 * kBeyondTf32));
}

TEST_P(Gemm, ASumBelowTheOutputsRangeActivatesToZero) {
  UniformGemm product(16, 16, 64, -2048);
  for (const Activation activation : {Activation::gelu, Activation::silu}) {
    GemmArgs args = product.args();
    args.activation = activation;
    product.out.fill(kNan);
    gemm(context(), args, options());
    EXPECT_TRUE(all_are(product.out.read(), 0));
  }
}

TEST_P(Gemm, HugeGridsReachTheLastRow) {
  for (const char* sizes : {"m=4200000 n=8 k=8", "m=8 n=4200000 k=8", "batch=70000 m=8 n=8 k=8",
                            "m=70000 n=2056 k=8"}) {
    EXPECT_TRUE(
        solves(context(), std::string("gemm dtype=f16 activation=silu ") + sizes, options()));
  }
}

TEST_P(Gemm, HugeOutputBeyond2To31Elements) {
  if (!has_free_memory(6)) GTEST_SKIP() << "needs 6 GiB of free GPU memory";
  const UniformGemm product(65544, 32768, 16);
  GemmArgs args = product.args();
  args.alpha = 2;
  args.activation = Activation::silu;
  gemm(context(), args, options());
  for (const std::int64_t row : {0, 32768, 65535, 65536, 65543}) {
    EXPECT_TRUE(all_are(product.out.read(row * product.n, product.n), 32)) << "row " << row;
  }
}

TEST_P(Gemm, HugeInputBeyond2To31Elements) {
  if (!has_free_memory(6)) GTEST_SKIP() << "needs 6 GiB of free GPU memory";
  const UniformGemm product((1 << 21) + 8, 8, 1024);
  const std::int64_t last = product.m - 1;
  cuda::check(
      cudaMemsetAsync(product.a.data() + last * product.k, 0, product.k * sizeof(__half), stream()),
      "cudaMemsetAsync");
  gemm(context(), product.args(), options());
  EXPECT_TRUE(all_are(product.out.read(0, last * product.n), 1024));
  EXPECT_TRUE(all_are(product.out.read(last * product.n, product.n), 0));
}

HOTPLAN_FOR_EACH_GPU_PROVIDER(Gemm);

TEST_F(GemmRouting, CublasLtTakesEveryEpilogueAndUsualLayout) {
  constexpr std::array kVariants{
      "b=transposed",
      "a=transposed c=1",
      "c=out bias=1 activation=relu",
      "bias=1 activation=gelu_tanh",
      "bias=1 activation=gelu",
      "activation=silu",
      "c=strides:0,1",
      "c=transposed bias=1",
      "bias=strides:2",
      "out=transposed bias=1 c=1",
      "batch=3 a=shared bias=1",
      "bias=1 align=8",
  };
  for (const char* types : {"dtype=f32", "dtype=f32 tf32=1", "dtype=f16", "dtype=bf16", "dtype=f64",
                            "dtype=bf16 out_dtype=f32"}) {
    for (const char* variant : kVariants) {
      const std::string line = std::string("gemm m=72 n=136 k=200 ") + types + " " + variant;
      EXPECT_TRUE(solves(context(), line, {.stream = stream(), .use = "cublaslt"}));
    }
  }
}

TEST_F(GemmRouting, CublasLtTakesFp8WithEitherKindOfScale) {
  for (const char* variant :
       {"", "a_scale=strides:0 b_scale=strides:0 bias=1", "a_scale=1 b_scale=1",
        "out_dtype=f16 a_scale=1 b_scale=1 bias=1", "out_dtype=f32 b_scale=strides:0"}) {
    EXPECT_TRUE(solves(context(),
                       std::string("gemm dtype=f8_e4m3 m=208 n=272 k=528 b=transposed ") + variant,
                       {.stream = stream(), .use = "cublaslt"}));
  }
}

TEST_F(GemmRouting, WhatCublasLtDeclinesHasAReasonAndStillRuns) {
  for (const char* line : {"gemm m=9 n=8 k=0 bias=1", "gemm m=9 n=8 k=7 a=strides:-7,1",
                           "gemm m=9 n=8 k=7 out=strides:32,2"}) {
    const auto candidates = context().explain(Problem(line));
    EXPECT_EQ(candidates.at(0).provider, "cuda") << line;
    const auto vendors = std::ranges::find(candidates, "cublaslt", &CandidateInfo::provider);
    ASSERT_NE(vendors, candidates.end()) << line;
    EXPECT_NE(vendors->refusal, "") << line;
    EXPECT_TRUE(solves(context(), line, {.stream = stream()}));
  }
}

TEST_F(GemmRouting, BatchesThatDoNotFoldStayOffTheGeneralPath) {
  for (const char* line :
       {"gemm dtype=bf16 batch=12 batch2=8 m=512 n=512 k=64 a=order:0,2,1,3",
        "gemm batch=32768 batch2=4 m=48 n=1 k=48 a=order:1,2,3",
        "gemm dtype=f16 batch=3 batch2=4 m=70 n=72 k=40 a=order:0,2,1,3 bias=1 activation=gelu",
        "gemm batch=2 batch2=2 batch3=2 batch4=2 batch5=2 batch6=2 batch7=2 batch8=2 batch9=2 "
        "batch10=2 m=3 n=4 k=5 a=order:9,8,7,6,5,4,3,2,1,0,10,11"}) {
    EXPECT_NE(context().explain(Problem(line)).at(0).name, "general") << line;
    EXPECT_TRUE(solves(context(), line, {.stream = stream()}));
  }
}

TEST_F(GemmRouting, OneMatrixByManyVectorsIsOneProduct) {
  const char* const line = "gemm batch=4096 m=256 n=1 k=256 a=shared";
  EXPECT_EQ(context().explain(Problem(line)).at(0).provider, "lowering");
  EXPECT_TRUE(solves(context(), line, {.stream = stream()}));
}

TEST_F(GemmRouting, RandomBatchesAreRightOnEveryCandidate) {
  test::RandomLines lines(3);
  for (int round = 0; round < 40; ++round) {
    const std::string line = lines.batched_gemm(100000);
    EXPECT_GT(test::count_passes(context(), "cuda", line), 0);
    test::count_passes(context(), "lowering", line);
  }
}

}  // namespace
}  // namespace hotplan::gpu_support
