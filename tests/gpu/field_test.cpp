// Faults that other libraries have shipped, each on the input that showed it.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

using Field = GpuTest;
constexpr std::int64_t kKeyWidth = 64;

/// Each as `use` takes it, after "" for the context's own choice.
std::vector<std::string> choices(const Context& context, const Problem& problem) {
  std::vector<std::string> names{""};
  for (const CandidateInfo& info : context.explain(problem)) {
    if (info.refusal.empty()) names.push_back(info.provider + "/" + info.name);
  }
  return names;
}

/// Calls `verify` after each candidate has written over NaN. Preparing lets cuDNN be the default.
template <class Verify>
void attend_on_every_candidate(Context& context, const AttentionArgs& args,
                               DeviceArray<__half>& out, const Verify& verify) {
  const Prepared prepared = context.prepare(attention_problem(args));
  for (const std::string& use : choices(context, attention_problem(args))) {
    SCOPED_TRACE("use=" + use);
    out.fill(kNan);
    const auto error = error_of([&] { attention(context, args, {.use = use}); });
    // cuDNN has the last word on what it takes, when it builds.
    if (error == ErrorCode::unsupported && use.starts_with("cudnn/")) continue;
    ASSERT_EQ(error, std::nullopt);
    verify(out.read());
  }
}

std::vector<float> row_of(const std::vector<float>& values, std::int64_t row) {
  return {values.begin() + (row * kKeyWidth), values.begin() + ((row + 1) * kKeyWidth)};
}

TEST_F(Field, EachOperandMayLoseItsAlignmentAlsoAfterSaveAndLoad) {
  const std::string line = "gemm dtype=f16 m=64 n=64 k=64 c=1 bias=1";
  const auto shift_each = [&](Context& subject) {
    EXPECT_TRUE(solves(subject, line, {}));
    for (const char* operand : {"bias", "a", "b", "c", "out"}) {
      EXPECT_TRUE(solves(subject, line + " " + operand + "_align=2", {}));
    }
  };
  const std::vector<std::byte> aligned_only = context().prepare(line).serialize();
  shift_each(context());
  for (const std::vector<std::byte>& saved : {aligned_only, context().save()}) {
    Context restarted({.device = "cuda"});
    restarted.load(saved);
    shift_each(restarted);
    EXPECT_GT(restarted.stats().restored, 0U);
  }
}

TEST_F(Field, HugeDecodeBuildsNothingPerLengthAndSparesPreparedPlans) {
  constexpr std::int64_t kMostKeys = 4096;
  Context small({.device = "cuda", .capacity = 2});
  const Prepared prepared = small.prepare("gemm dtype=f16 m=1..32 n=64 k=64 b=transposed");
  const DeviceArray<__half> ones(kMostKeys * kKeyWidth, 1);
  const DeviceArray<__half> out(kMostKeys * kKeyWidth, kNan);
  // Only the first key has a value, so the result tells how many keys were seen.
  std::vector<__half> values(kMostKeys * kKeyWidth, __half(0.0F));
  std::fill_n(values.begin(), kKeyWidth, __half(1.0F));
  DeviceArray<__half> v(kMostKeys * kKeyWidth);
  v.tile(values);
  const auto decode = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t keys = first; keys <= last; ++keys) {
      const AttentionArgs args{.q = ones.view({1, 1, 1, kKeyWidth}),
                               .k = ones.view({1, 1, keys, kKeyWidth}),
                               .v = v.view({1, 1, keys, kKeyWidth}),
                               .out = out.view({1, 1, 1, kKeyWidth}, (keys - 1) * kKeyWidth)};
      for (int layer = 0; layer < 32; ++layer) attention(small, args, {.stream = stream()});
    }
    small.wait();
    return small.stats().builds;
  };
  const std::uint64_t early_builds = decode(1, 16);
  EXPECT_EQ(decode(17, kMostKeys), early_builds);
  const std::vector<float> results = out.read();
  for (std::int64_t keys = 1; keys <= kMostKeys; ++keys) {
    ASSERT_NEAR(row_of(results, keys - 1).back() * static_cast<double>(keys), 1, 2e-3) << keys;
  }

  const std::uint64_t misses = small.stats().misses;
  const UniformGemm product(32, 64, 64);
  for (std::int64_t m = 1; m <= 32; ++m) gemm(small, product.args(m), {.stream = stream()});
  EXPECT_TRUE(all_are(product.out.read(), 64));
  EXPECT_EQ(small.stats().misses, misses);
}

TEST_F(Field, SoftmaxOverNothingIsZeroOnEveryCandidate) {
  const DeviceArray<__half> ones(8 * kKeyWidth, 1);
  DeviceArray<__half> out(8 * kKeyWidth);
  // `expected` has a digit for each row.
  const auto expect_rows = [&](AttentionArgs args, std::int64_t keys, const std::string& expected) {
    const std::int64_t batch = std::ssize(expected) / 4;
    args.q = ones.view({batch, 1, 4, kKeyWidth});
    args.k = args.v = ones.view({batch, 1, keys, kKeyWidth});
    args.out = out.view({batch, 1, 4, kKeyWidth});
    SCOPED_TRACE(attention_problem(args).line());
    attend_on_every_candidate(context(), args, out, [&](const std::vector<float>& results) {
      for (std::int64_t row = 0; row < std::ssize(expected); ++row) {
        EXPECT_TRUE(all_are(row_of(results, row), expected[row] == '1' ? 1 : 0)) << "row " << row;
      }
    });
  };
  DeviceArray<std::uint8_t> attend(4);
  attend.tile(std::vector<std::uint8_t>{1, 1, 0, 1});
  DeviceArray<float> added(4);
  added.tile(std::vector<float>{0, 0, -INFINITY, 0});
  DeviceArray<std::int32_t> lengths(2);
  lengths.tile(std::vector<std::int32_t>{4, 0});
  expect_rows({.mask = Tensor(attend.data(), DType::boolean, {4, 1})}, 4, "1101");
  expect_rows({.mask = added.view({4, 1})}, 4, "1101");
  expect_rows({.kv_lengths = lengths.view({2})}, 4, "11110000");
  expect_rows({.causal = Causal::bottom_right}, 2, "0011");
}

TEST_F(Field, HugeAttentionBatchReachesItsLastRow) {
  constexpr std::int64_t kBatch = 65536;
  constexpr std::int64_t kPeriod = 7;
  // The two keys of batch b weigh the same, and have the values b % 7 and b % 7 + 2.
  std::vector<__half> pattern;
  for (int batch = 0; batch < kPeriod; ++batch) {
    for (const int value : {batch, batch + 2}) {
      pattern.insert(pattern.end(), kKeyWidth, __half(static_cast<float>(value)));
    }
  }
  const DeviceArray<__half> ones(kBatch * 2 * kKeyWidth, 1);
  DeviceArray<__half> v(ones.size());
  DeviceArray<__half> out(ones.size());
  v.tile(pattern);
  const AttentionArgs args{.q = ones.view({kBatch, 1, 2, kKeyWidth}),
                           .k = ones.view({kBatch, 1, 2, kKeyWidth}),
                           .v = v.view({kBatch, 1, 2, kKeyWidth}),
                           .out = out.view({kBatch, 1, 2, kKeyWidth})};
  attend_on_every_candidate(context(), args, out, [&](const std::vector<float>& results) {
    for (std::int64_t row = 0; row < 2 * kBatch; ++row) {
      const std::int64_t mean = (row / 2 % kPeriod) + 1;
      ASSERT_TRUE(all_are(row_of(results, row), static_cast<float>(mean))) << "row " << row;
    }
  });
}

TEST_F(Field, MoreChannelsThanAGridHasBlocksTrainOnlyOnTheKernelThatStrides) {
  const Problem problem("batch_norm dtype=bf16 channels=2147483648 spatial=2 training=1");
  EXPECT_EQ(choices(context(), problem), (std::vector<std::string>{"", "cuda/general"}));
}

template <class Element>
void expect_every_row_normalized(Context& context, double tolerance) {
  constexpr std::int64_t kRows = 65537;
  constexpr std::int64_t kWidth = 8;
  const auto value_at = [](std::int64_t at) { return static_cast<float>((at % 13) - 6); };
  std::vector<Element> pattern(13);
  for (int at = 0; at < 13; ++at) pattern[at] = Element(value_at(at));
  DeviceArray<Element> x(kRows * kWidth);
  x.tile(pattern);
  const DeviceArray<Element> out(x.size(), kNan);
  rms_norm(context, {.x = x.view({kRows, kWidth}), .out = out.view({kRows, kWidth})});
  const std::vector<float> results = out.read();
  for (std::int64_t first = 0; first < x.size(); first += kWidth) {
    double squares = 0;
    for (std::int64_t at = first; at < first + kWidth; ++at) squares += std::pow(value_at(at), 2);
    for (std::int64_t at = first; at < first + kWidth; ++at) {
      ASSERT_NEAR(results[at], value_at(at) / std::sqrt((squares / kWidth) + 1e-5), tolerance)
          << "row " << first / kWidth;
    }
  }
}

TEST_F(Field, HugeRmsNormReachesItsLastRow) {
  expect_every_row_normalized<float>(context(), 1e-5);
  expect_every_row_normalized<__half>(context(), 2e-3);
}

}  // namespace
}  // namespace hotplan::gpu_support
