// The tensor-core kernels of varlen_attention, on batches that fill the GPU.
#include <fmt/core.h>

#include <string>

#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

class VarlenKernel : public KernelTest {
 protected:
  void expect_solved(const std::string& words) {
    EXPECT_TRUE(solves(context(), "varlen_attention " + words, options()));
  }
  void expect_solved_in_pages(const std::string& words) {
    expect_solved("page_table=1 kv_lengths=1 " + words);
  }
};

TEST_P(VarlenKernel, IsRightAtEveryHeadSizeAndCacheType) {
  for (int turn = 0; const char* head : {"d_qk=48", "d_qk=96", "d_qk=128", "d_qk=192 d_v=128",
                                         "d_qk=64 d_v=256", "d_qk=256", "d_qk=576 d_v=512"}) {
    for (const char* cache : {"", "k_dtype=f8_e4m3"}) {
      // Tokens for decoding alone, and for prompts beside it.
      for (const int tokens : {9, 150}) {
        expect_solved_in_pages(fmt::format(
            "dtype={} {} {} sequences=7 tokens={} heads=6 kv_heads=2 pages=120 page_size=16 "
            "most_pages=45 causal=bottom_right lse=1",
            turn++ % 3 == 0 ? "f16" : "bf16", head, cache, tokens));
      }
    }
  }
}

TEST_P(VarlenKernel, IsRightAtEveryPageSize) {
  for (const int size : {1, 3, 8, 24, 32, 100, 256}) {
    for (const char* words : {"d_qk=128 window=333", "d_qk=64 k_dtype=f8_e4m3"}) {
      expect_solved_in_pages(fmt::format(
          "dtype=bf16 {} sequences=6 tokens=100 heads=7 kv_heads=1 pages={} page_size={} "
          "most_pages={} causal=bottom_right",
          words, 4000 / size, size, 900 / size));
    }
  }
}

TEST_P(VarlenKernel, IsRightWhenABlockTakesJobAfterJob) {
  for (const char* words :
       {"sequences=150 tokens=160 heads=16 kv_heads=8 d_qk=64 most_pages=70 sinks=1 lse=1",
        "sequences=70 tokens=1500 heads=24 kv_heads=8 d_qk=128 most_pages=40 causal=bottom_right",
        "sequences=40 tokens=900 heads=32 kv_heads=4 d_qk=128 most_pages=50 k_dtype=f8_e4m3",
        "sequences=9 tokens=700 heads=32 kv_heads=4 d_qk=256 most_pages=30 capped=1",
        "sequences=90 tokens=200 heads=16 kv_heads=8 d_qk=64 most_pages=60 workspace_limit=0",
        "sequences=90 tokens=95 heads=8 kv_heads=4 d_qk=64 most_pages=90 workspace_limit=40000"}) {
    expect_solved_in_pages(std::string("dtype=f16 pages=300 page_size=16 ") + words);
  }
  expect_solved("dtype=bf16 sequences=1100 tokens=3000 heads=4 d_qk=64 causal=top_left");
  expect_solved("dtype=bf16 sequences=8 tokens=4000 heads=8 d_qk=128 causal=top_left lse=1");
}

TEST_P(VarlenKernel, IsRightWhenLongKeysAreSplit) {
  for (const char* words :
       {"tokens=1 heads=8 kv_heads=1 d_qk=128 sinks=1",
        "sequences=2 tokens=90 heads=3 kv_heads=1 d_qk=16",
        "tokens=40 heads=12 kv_heads=2 d_qk=16 k_dtype=f8_e4m3 causal=bottom_right",
        "sequences=3 tokens=4 heads=16 kv_heads=1 d_qk=576 d_v=512 causal=bottom_right",
        "tokens=200 d_qk=16 causal=bottom_right window=3000"}) {
    expect_solved_in_pages(std::string("dtype=bf16 pages=100 page_size=64 most_pages=100 lse=1 ") +
                           words);
  }
  // The keys of all heads would not stay in L2.
  expect_solved("dtype=f16 tokens=140 kv_tokens=900 kv_starts=1 heads=71 d_qk=256");
  expect_solved("dtype=f16 tokens=3000 d_qk=16 causal=top_left");
}

INSTANTIATE_TEST_SUITE_P(, VarlenKernel, testing::Values("cuda/flash", "cuda/hopper"),
                         [](const auto& kernel) { return std::string(kernel.param).substr(5); });

using VarlenFlash = GpuTest;

TEST_F(VarlenFlash, TakesF32AndRowsOfAnyAlignment) {
  for (const char* words :
       {"dtype=f32 d_qk=64", "dtype=f32 d_qk=128 capped=1", "dtype=f32 d_qk=200 d_v=256",
        "dtype=f32 d_qk=33", "dtype=f16 d_qk=100", "dtype=bf16 d_qk=45 d_v=27",
        "dtype=bf16 d_qk=40 k_dtype=f8_e4m3", "dtype=f16 d_qk=100 k_dtype=f8_e4m3"}) {
    EXPECT_TRUE(solves(context(),
                       std::string("varlen_attention page_table=1 kv_lengths=1 sequences=7 "
                                   "tokens=99 heads=6 kv_heads=2 pages=90 page_size=12 "
                                   "most_pages=60 causal=bottom_right lse=1 ") +
                           words,
                       {.stream = stream(), .use = "cuda/flash"}));
  }
}

}  // namespace
}  // namespace hotplan::gpu_support
