#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "support/continental_locale.hpp"
#include "support/errors.hpp"

namespace hotplan::test {
namespace {

TEST(Line, PrintsAsTheManualShowsIt) {
  const std::string line =
      "gemm dtype=bf16 m=64 n=4096 k=4096 b=transposed bias=1 activation=gelu_tanh";
  EXPECT_EQ(Problem(line).line(), line);
  EXPECT_EQ(Problem(" GEMM\tActivation=GELU_TANH  bias=dense k=4096 n=4096 m=64 b=Transposed "
                    "dtype=bfloat16 batch=1 c=0\r\n")
                .line(),
            line);
}

TEST(Line, EveryConformanceProblemParsesBackToItself) {
  for (const std::string& line : conformance_cases()) {
    const Envelope envelope(line);
    EXPECT_EQ(Envelope(envelope.line()).line(), envelope.line());
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      const Problem problem = envelope.draw(seed);
      EXPECT_TRUE(Problem(problem.line()) == problem) << line << " gave " << problem.line();
    }
  }
}

TEST(Line, EveryWordThatSelectsAKernelMakesAnotherProblem) {
  std::vector<Problem> problems;
  for (const char* word :
       {"", "dtype=f16", "dtype=f16 out_dtype=f32", "a=transposed", "a=strides:9,1", "a_align=8",
        "out_align=8", "c=1", "c=out", "bias=1", "activation=relu", "tf32=1", "alpha=2", "alpha=3",
        "tag=-7", "use=cpu", "use=cpu/general", "workspace_limit=0", "batch=2"}) {
    const Problem problem(std::string("gemm m=8 n=8 k=8 ") + word);
    EXPECT_EQ(std::ranges::count(problems, problem), 0) << word;
    EXPECT_TRUE(Problem(problem.line()) == problem) << word;
    problems.push_back(problem);
  }
}

TEST(Line, WhatSelectsNothingMakesTheSameProblem) {
  const auto same = [](const char* one, const char* other) {
    return Problem(one) == Problem(other);
  };
  EXPECT_TRUE(same("gemm m=1 n=8 k=8", "gemm m=1 n=8 k=8 a=strides:999,1"));
  EXPECT_TRUE(same("gemm m=8 n=8 k=8", "gemm m=8 n=8 k=8 align=256"));
  EXPECT_TRUE(same("gemm dtype=f16 m=8 n=8 k=8", "gemm dtype=f16 m=8 n=8 k=8 tf32=1"));
  EXPECT_TRUE(same("gemm m=24 n=8 k=8", "gemm batch=3 m=8 n=8 k=8 b=shared"));
  EXPECT_TRUE(same("gemm batch=6 m=8 n=8 k=8", "gemm batch=2 batch2=3 m=8 n=8 k=8"));
}

TEST(Line, ACallHasTheProblemOfItsLine) {
  const Tensor x(nullptr, DType::bf16, {2, 32, 128});
  const Tensor w(nullptr, DType::bf16, {256, 128});
  const Tensor y(nullptr, DType::bf16, {2, 32, 256});
  const Problem problem =
      gemm_problem({.a = x, .b = w.transposed(), .out = y, .alpha = 3}, {.tag = 5});
  EXPECT_EQ(problem.line(), "gemm dtype=bf16 m=64 n=256 k=128 b=transposed tag=5");
  EXPECT_EQ(problem.size("k"), 128);
  EXPECT_EQ(problem.flops(), 2.0 * 64 * 256 * 128);
}

TEST(Line, CaseCountsInASpecAsInACall) {
  EXPECT_EQ(Problem("contract spec=ak,kB extent=2 extent_b=3").line(),
            Problem("contract spec=ak,kb->ba extent=2 extent_b=3").line());
  EXPECT_EQ(Problem("CONTRACT SPEC=MK,KN->MN EXTENT=2 EXTENT_M=3").line(),
            Problem("contract spec=mk,kn->mn extent=2 extent_m=3").line());
}

TEST(Line, IgnoresTheLocale) {
  const std::string line = "gemm dtype=f32 m=2 n=4096 k=16384 alpha=1.5e-05";
  const Problem classic(line);
  const ContinentalLocale locale;
  const Problem continental(line);
  EXPECT_EQ(continental.line(), line);
  EXPECT_TRUE(continental == classic);
}

TEST(Line, AMistypedOneNamesItsFault) {
  const auto faults = std::to_array<std::pair<std::string, const char*>>({
      {"", "empty"},
      {"gem m=1", "'gem' is not an op"},
      {"gemm m=1 n=1", "k is missing"},
      {"gemm m = 1", "'m' is not key=value"},
      {"gemm m=1 n=1 k=1 m=2", "m is given twice"},
      {"gemm m=1 n=1 k=1 bais=1", "'bais' is not a key"},
      {"gemm m=1x n=1 k=1", "m=1x is not a size"},
      {"gemm m=-1 n=1 k=1", "m=-1 is not a size"},
      {"gemm m=99999999999999999999 n=1 k=1", "is not a size"},
      {"gemm m=9..1 n=1 k=1", "ends before it starts"},
      {"gemm m=1,,2 n=1 k=1", "is not a size"},
      {"gemm m=4,096 n=1 k=1", "m=4,096 has a thousands separator"},
      {"gemm m=72057594037927937 n=1 k=1", "is not a size from 0 to 2^56"},
      {"copy size=1 size13=1", "'size13' is not a key"},
      {"contract spec=iI,Ij->ij extent=2", "spec=iI,Ij->ij has a letter in both cases"},
      {"gemm m=n n=m k=1", "circle"},
      {"gemm m=1..2 n=1 k=1", "only an envelope"},
      {"gemm m=1 n=1 k=1 dtype=f8", "dtype=f8"},
      {"gemm m=1 n=1 k=1 activation=tanh", "none, relu, gelu_tanh, gelu, silu"},
      {"gemm m=1 n=1 k=1 a=0", "required"},
      {"gemm m=1 n=1 k=1 a=out", "may not be"},
      {"gemm m=1 n=1 k=1 b=sideways", "b=sideways"},
      {"gemm m=1 n=1 k=1 b=order:0,0", "twice"},
      {"gemm m=1 n=1 k=1 b=order:3", "dimension 3 of 3"},
      {"gemm m=1 n=1 k=1 b=strides:1,1,1,1", "4 strides for 3"},
      {"gemm m=1 n=1 k=1 bias=transposed", "two dimensions"},
      {"gemm m=1 n=1 k=1 bias_dtype=f32", "no layout"},
      {"gemm m=1 n=1 k=1 align=3", "power of two"},
      {"gemm m=1 n=1 k=1 alpha=1,5", "not a number"},
      {"gemm m=1 n=1 k=1 alpha=nan", "not finite"},
      {"gemm m=1\xC2\xA0n=1 k=1", "byte 9 is 0xc2"},
      {"gemm" + std::string(5000, ' '), "at most 4096"},
  });
  for (const auto& fault : faults) {
    EXPECT_TRUE(fails_with(ErrorCode::syntax, fault.second, [&] { Problem{fault.first}; }));
  }
}

TEST(Line, ObeysTheRulesOfItsOp) {
  const auto faults = std::to_array<std::pair<const char*, const char*>>({
      {"gemm m=2 n=2 k=2 b_dtype=f16", "b is f16 but a is f32"},
      {"gemm m=2 n=2 k=2 dtype=i32", "a is i32"},
      {"gemm m=2 n=2 k=2 out=strides:1,1", "out overlaps itself"},
      {"gemm m=2 n=2 k=2 a_align=2", "a is aligned to 2 bytes"},
      {"gemm m=2 n=2 k=2 beta=1", "no c"},
      {"gemm m=2 n=2 k=2 use=a/b/c", "a/b/c"},
      {"gemm m=4294967296 n=4294967296 k=1", "out is too large"},
      {"gemm m=2 n=2 k=2 a=strides:-9223372036854775808,1", "a is too large"},
  });
  for (const auto& fault : faults) {
    EXPECT_TRUE(is_rejected(fault.second, [&] { Problem{fault.first}; }));
  }
}

}  // namespace
}  // namespace hotplan::test
