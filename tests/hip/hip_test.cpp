// The AMD providers as they are shipped, on a fake ROCm.
#include <gtest/gtest.h>
#include <hip/hip_runtime_api.h>
#include <hotplan/hotplan.hpp>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "hip/fake_rocm.hpp"
#include "support/conformance.hpp"
#include "support/errors.hpp"

namespace hotplan::fake_rocm {
namespace {

using test::fails_with;

std::string failure_of(Context& context, const std::string& line, const CallOptions& options = {}) {
  return Sample(context, Envelope(line)).check(context, options).failure;
}

TEST(Hip, ItIsListedButNeverChosenUnasked) {
  const Context context({.device = "hip"});
  EXPECT_EQ(context.device().model, "Fake Instinct, gfx942, 304 CUs");
  EXPECT_EQ(context.providers().at(1).version, "hipBLASLt 1.2.3 abc123");
  EXPECT_EQ(devices().at(1).name, "hip:1");
  EXPECT_EQ(Context().device().name, "cpu");
  EXPECT_TRUE(fails_with(ErrorCode::device_unavailable, "hip devices is 2",
                         [] { Context({.device = "hip:2"}); }));
}

TEST(Hip, ItPassesTheSmallConformanceCasesThatItTakes) {
  Context context({.device = "hip"});
  std::size_t passed = 0;
  for (const std::string& line : conformance_cases("gemm")) {
    if (Envelope(line).largest().flops() > 3e5) continue;
    passed += test::count_passes(context, "hipblaslt", line);
  }
  EXPECT_GT(passed, 30);
}

TEST(Hip, EachGpuRunsItsOwnGemmsAndTheCurrentOneStays) {
  for (const char* device : {"hip:0", "hip:1"}) {
    Context context({.device = device});
    EXPECT_EQ(
        failure_of(context, "gemm batch=3 m=5 n=7 k=9 b=transposed c=1 bias=1 activation=relu"),
        "");
    EXPECT_EQ(failure_of(context, "gemm m=1 n=7 k=9 bias=1"), "");
    EXPECT_EQ(current_gpu(), 0);
  }
}

TEST(Hip, AnEnvelopeFallsBackWhereASolutionRefusesOneRow) {
  Context context({.device = "hip"});
  const Envelope envelope("gemm m=1..40 n=8 k=8 bias=1");
  const Prepared prepared = context.prepare(envelope);
  Sample sample(context, envelope);
  for (int m = 1; m <= 40; ++m) {
    sample.select(Problem("gemm n=8 k=8 bias=1 m=" + std::to_string(m)));
    EXPECT_EQ(sample.check(context).failure, "") << m;
    EXPECT_EQ(state().last_solution, m == 1 ? 12 : 7);
  }
  EXPECT_EQ(context.stats().misses, 0);
}

TEST(Hip, StreamsNeverShareAHandleAndHandlesAreBounded) {
  Context context({.device = "hip"});
  Sample sample(context, Envelope("gemm m=8 n=8 k=8"));
  std::array<char, 100> streams{};
  for (char& stream : streams) EXPECT_EQ(sample.check(context, {.stream = &stream}).failure, "");
  std::size_t used = 0;
  for (const auto& [handle, launched_on] : state().streams_of_handles) {
    EXPECT_LE(launched_on.size(), 1);
    used += launched_on.size();
  }
  EXPECT_GE(used, 64);
  EXPECT_LT(used, 100);
}

TEST(Hip, ASavedSolutionIsFollowedOnlyWhileItsIndexHasItsName) {
  const std::string line = "gemm m=8 n=8 k=8";
  Context first({.device = "hip:0"});
  const std::vector<std::byte> saved = first.prepare(line).serialize();
  const int asked = state().heuristic_calls;
  Context same({.device = "hip:0"});
  same.load(saved);
  EXPECT_EQ(failure_of(same, line), "");
  EXPECT_EQ(state().heuristic_calls, asked);

  // Solutions are remembered, so only a GPU that is new to the process sees other names.
  const auto in_rebuilt_library = [&] {
    state().names = "Rebuilt";
    Context other({.device = "hip:1"});
    other.load(saved);
    std::_Exit(failure_of(other, line).empty() && other.stats().stale_decisions == 1 ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(in_rebuilt_library(), testing::ExitedWithCode(0), "");
}

TEST(Hip, WhatItCannotRunIsRefusedWithTheReason) {
  Context context({.device = "hip"});
  for (const auto& [line, reason] : std::vector<std::array<std::string, 2>>{
           {"attention s_q=4 s_kv=4 d_qk=8", "hip: it has no attention"},
           {"gemm m=8 n=8 k=8 activation=silu", "cannot fuse this activation"},
           {"gemm m=8 n=8 k=8 bias=strides:2", "cannot fuse a strided bias"},
           {"gemm m=8 n=8 k=8 c=transposed", "cannot fuse a c that"},
           {"gemm m=8 n=8 k=0", "k is 0"},
           {"gemm m=8 n=8 k=8 dtype=f16", "no algorithm"}}) {
    const auto run = [&context, &line = line] { Sample(context, Envelope(line)).run(context); };
    EXPECT_TRUE(fails_with(ErrorCode::unsupported, reason, run)) << line;
  }

  Sample sample(context, Envelope("gemm m=8 n=8 k=8"));
  char stream = 0;
  state().capturing = &stream;
  EXPECT_TRUE(fails_with(ErrorCode::provider_failure, "stream capture is not supported",
                         [&] { sample.run(context, {.stream = &stream}); }));
  state().capturing = nullptr;
}

TEST(Hip, MemoryOfAnotherDeviceIsRefused) {
  const auto square_on = [](const char* device, float* memory) {
    Context context({.device = device});
    const Tensor in(memory, {1, 1});
    gemm(context, {.a = in, .b = in, .out = Tensor(memory + 4, {1, 1})});
  };
  float* on_gpu = nullptr;
  ASSERT_EQ(hipMalloc(&on_gpu, 64), hipSuccess);
  on_gpu[0] = 3;
  square_on("hip:0", on_gpu);
  EXPECT_EQ(on_gpu[4], 9);
  std::array<float, 8> host{};
  EXPECT_TRUE(test::is_rejected("that hip:0 can use", [&] { square_on("hip:0", host.data()); }));
  EXPECT_TRUE(test::is_rejected("that hip:1 can use", [&] { square_on("hip:1", on_gpu); }));
  EXPECT_TRUE(test::is_rejected("that cpu can use", [&] { square_on("cpu", on_gpu); }));
  EXPECT_EQ(hipFree(on_gpu), hipSuccess);
}

}  // namespace
}  // namespace hotplan::fake_rocm
