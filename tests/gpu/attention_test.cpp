// Each attention kernel at the edges of its contract and of its tiles.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "support/captured_graph.hpp"
#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

using Element = __nv_bfloat16;
constexpr std::int64_t kHeadDim = 64;

/// With q and k all 1, every key that is seen weighs the same.
struct Uniform {
  Uniform(std::int64_t batches, std::int64_t query_count, std::int64_t key_count)
      : batch(batches),
        queries(query_count),
        keys(key_count),
        q(batch * queries * kHeadDim, 1),
        k(batch * keys * kHeadDim, 1),
        v(batch * keys * kHeadDim, 1),
        out(batch * queries * kHeadDim, kNan) {}

  AttentionArgs args() const {
    return {.q = q.view({batch, 1, queries, kHeadDim}),
            .k = k.view({batch, 1, keys, kHeadDim}),
            .v = v.view({batch, 1, keys, kHeadDim}),
            .out = out.view({batch, 1, queries, kHeadDim})};
  }
  std::vector<float> row(std::int64_t number) const {
    return out.read(number * kHeadDim, kHeadDim);
  }

  std::int64_t batch, queries, keys;
  DeviceArray<Element> q, k, v, out;
};

template <class Value>
DeviceArray<Value> on_device(const std::vector<Value>& values) {
  DeviceArray<Value> array(std::ssize(values));
  array.tile(values);
  return array;
}

class AttentionKernel : public KernelTest {
 protected:
  bool decodes() const { return std::string(GetParam()) == "cuda/decode"; }
};

TEST_P(AttentionKernel, ARowWithoutKeysIsZero) {
  const Uniform problem(2, 4, 4);
  const auto attend = on_device<std::uint8_t>({1, 1, 0, 1});
  const auto lengths = on_device<std::int32_t>({4, 0});
  AttentionArgs args = problem.args();
  args.mask = Tensor(attend.data(), DType::boolean, {4, 1});
  args.kv_lengths = lengths.view({2});
  attention(context(), args, options());
  for (int row = 0; row < 8; ++row) {
    EXPECT_TRUE(all_are(problem.row(row), row < 4 && row != 2 ? 1 : 0)) << "row " << row;
  }
}

TEST_P(AttentionKernel, TheMostNegativeMaskOverAWholeRowWeighsItsKeysAlike) {
  constexpr std::int64_t kKeys = 256;
  Uniform problem(1, 4, kKeys);
  // Without the mask, the first key would take all the weight.
  std::vector<Element> first_only(kKeys * kHeadDim, Element(0.0F));
  std::fill_n(first_only.begin(), kHeadDim, Element(8.0F));
  problem.k.tile(first_only);
  problem.v.tile(first_only);
  const DeviceArray<float> mask(kKeys, std::numeric_limits<float>::lowest());
  AttentionArgs args = problem.args();
  args.mask = mask.view({kKeys});
  attention(context(), args, options());
  EXPECT_TRUE(all_are(problem.out.read(), 8.0F / kKeys));
}

TEST_P(AttentionKernel, VeryLargeScoresStayFinite) {
  Uniform problem(1, 4, 300);
  problem.q.fill(3.3e9F);
  attention(context(), problem.args(), options());
  EXPECT_TRUE(all_are(problem.out.read(), 1));
}

TEST_P(AttentionKernel, ANanInAKeyThatIsSeenShows) {
  const Uniform problem(1, 4, 700);
  cuda::check(cudaMemsetAsync(problem.k.data() + 333 * kHeadDim, 0xff, 2, stream()), "cudaMemset");
  cuda::check(cudaMemsetAsync(problem.out.data(), 0, problem.out.bytes(), stream()), "cudaMemset");
  attention(context(), problem.args(), options());
  EXPECT_TRUE(std::ranges::all_of(problem.out.read(), [](float x) { return std::isnan(x); }));
}

// A kernel may start while the one before it runs. In a graph no time on the host keeps them apart.
TEST_P(AttentionKernel, WaitsForTheCallThatWritesItsQueries) {
  constexpr std::int64_t kCalls = 20;
  const Uniform problem(1, 16, 4096);
  const DeviceArray<Element> results(kCalls * problem.out.size(), kNan);
  const CapturedGraph graph(stream(), [&] {
    AttentionArgs args = problem.args();
    for (std::int64_t call = 0; call < kCalls; ++call) {
      args.out = results.view({1, 1, problem.queries, kHeadDim}, call * problem.out.size());
      attention(context(), args, options());
      args.q = args.out;
    }
  });
  graph.launch(stream());
  EXPECT_TRUE(all_are(results.read(), 1));
}

TEST_P(AttentionKernel, IsRightOnBothSidesOfEveryTileEdge) {
  const std::vector<int> query_counts =
      decodes() ? std::vector{1, 4, 5, 8, 9, 16}
                : std::vector{31, 32, 33, 47, 48, 49, 63, 64, 65, 95, 96, 97, 129};
  for (const char* variant :
       {"d_qk=64 heads=4", "d_qk=128 heads=4 causal=bottom_right",
        "d_qk=256 heads=2 causal=bottom_right window=100",
        // Enough rows for the tallest tiles.
        "batch=60 d_qk=64 heads=4 causal=top_left", "batch=60 d_qk=128 heads=4"}) {
    const std::string family = std::string("attention dtype=bf16 kv_heads=1 ") + variant;
    Sample sample(context(), Envelope(family + " s_q=1..129 s_kv=1..385"));
    for (std::size_t turn = 0;
         const int keys : {15,  16,  17,  31,  32,  33,  63,  64,  65,  79,  80,  81,  127,
                           128, 129, 159, 160, 161, 239, 240, 241, 255, 256, 257, 384, 385}) {
      const Problem problem(family + " s_kv=" + std::to_string(keys) +
                            " s_q=" + std::to_string(query_counts[turn++ % query_counts.size()]));
      sample.select(problem);
      EXPECT_EQ(sample.check(context(), options()).failure, "") << problem.line();
    }
  }
}

// More tiles than the GPU has multiprocessors, with sweeps of every length, none included.
TEST_P(AttentionKernel, IsRightWhenABlockTakesTileAfterTile) {
  if (decodes()) GTEST_SKIP() << "it takes few queries";
  for (const char* words :
       {"d_qk=64 heads=12 kv_heads=2 s_q=191 s_kv=385 causal=bottom_right kv_lengths=1",
        "d_qk=64 heads=9 s_q=193 s_kv=127",
        "d_qk=56 heads=8 s_q=577 s_kv=577 causal=top_left window=150",
        "d_qk=128 heads=8 kv_heads=2 s_q=257 s_kv=513 causal=bottom_right kv_lengths=1",
        "d_qk=128 heads=7 s_q=383 s_kv=129 causal=bottom_right",
        "d_qk=96 d_v=128 heads=128 kv_heads=1 s_q=19 s_kv=640 k=order:1,2,3 v=order:1,2,3",
        "d_qk=256 heads=8 kv_heads=4 s_q=255 s_kv=241 causal=top_left kv_lengths=1",
        "d_qk=192 d_v=128 heads=6 s_q=129 s_kv=239 scale=-0.2"}) {
    const std::string line = std::string("attention dtype=f16 batch=13 ") + words;
    EXPECT_TRUE(solves(context(), line, options()));
  }
}

TEST_P(AttentionKernel, TakesASoftCapSinksAndLse) {
  for (const char* words :
       {"dtype=bf16 batch=9 s_kv=300 d_qk=128 causal=bottom_right kv_lengths=1",
        "dtype=f16 s_kv=9000 d_qk=64", "dtype=bf16 batch=3 s_kv=700 d_qk=256 mask=1"}) {
    EXPECT_TRUE(solves(context(),
                       std::string("attention heads=8 kv_heads=2 capped=1 sinks=1 lse=1 ") + words +
                           (decodes() ? " s_q=3" : " s_q=70"),
                       options()));
  }
}

TEST_P(AttentionKernel, HugeOperandsBeyond2To31Elements) {
  if (!has_free_memory(18)) GTEST_SKIP() << "needs 18 GiB of free GPU memory";
  const Uniform problem((1 << 21) + 2, 16, 16);
  const std::int64_t last = problem.batch - 1;
  cuda::check(cudaMemsetAsync(problem.v.data() + last * 16 * kHeadDim, 0,
                              16 * kHeadDim * sizeof(Element), stream()),
              "cudaMemsetAsync");
  attention(context(), problem.args(), options());
  EXPECT_TRUE(all_are(problem.row(0), 1));
  EXPECT_TRUE(all_are(problem.row(last * 16 - 1), 1));
  EXPECT_TRUE(all_are(problem.row(last * 16 + 15), 0));
}

INSTANTIATE_TEST_SUITE_P(, AttentionKernel,
                         testing::Values("cuda/general", "cuda/flash", "cuda/hopper",
                                         "cuda/decode"),
                         [](const auto& kernel) { return std::string(kernel.param).substr(5); });

}  // namespace
}  // namespace hotplan::gpu_support
