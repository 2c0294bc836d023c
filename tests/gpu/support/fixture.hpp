// What the GPU tests share.
#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>
#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/cuda/status.hpp"
#include "common/cuda/stream.hpp"
#include "support/device_array.hpp"

namespace hotplan::gpu_support {

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

inline constexpr bool kHaveCudnn = HOTPLAN_HAVE_CUDNN;

/// Asks CUDA and not hotplan, so that a provider that fails to load fails the tests.
inline int gpu_count() {
  int count = 0;
  return cuda::succeeded(cudaGetDeviceCount(&count)) ? count : 0;
}

inline bool is_hopper() {
  int major = 0;
  cuda::check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0),
              "cudaDeviceGetAttribute");
  return major == 9;
}

inline bool has_free_memory(std::size_t gibibytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free >> 30 >= gibibytes;
}

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    if (gpu_count() == 0) GTEST_SKIP() << "no NVIDIA GPU";
    context_ = std::make_unique<Context>(ContextOptions{.device = "cuda"});
    stream_ = std::make_unique<cuda::PrivateStream>();
  }
  void TearDown() override {
    if (gpu_count() > 0) {
      EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    }
  }

  Context& context() { return *context_; }
  cudaStream_t stream() const { return stream_->get(); }

 private:
  std::unique_ptr<Context> context_;
  std::unique_ptr<cuda::PrivateStream> stream_;
};

/// Runs each test once for every provider, whose name is the parameter.
class ProviderTest : public GpuTest, public testing::WithParamInterface<const char*> {
 protected:
  CallOptions options() const { return {.stream = stream(), .use = GetParam()}; }
};

/// The same for every candidate, of which "cuda/hopper" needs that GPU.
class KernelTest : public ProviderTest {
 protected:
  void SetUp() override {
    ProviderTest::SetUp();
    if (!IsSkipped() && std::string(GetParam()) == "cuda/hopper" && !is_hopper()) {
      GTEST_SKIP() << "needs a Hopper GPU";
    }
  }
};

#define HOTPLAN_FOR_EACH_GPU_PROVIDER(suite)                             \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("cuda", "cublaslt"), \
                           [](const auto& provider) { return std::string(provider.param); })

inline testing::AssertionResult all_are(const std::vector<float>& values, float expected) {
  const auto wrong = std::ranges::find_if(values, [&](float value) { return value != expected; });
  if (wrong == values.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "element " << wrong - values.begin() << " is " << *wrong << ", not " << expected;
}

/// Runs the problem on random operands and compares it with the reference.
inline testing::AssertionResult solves(Context& context, const std::string& line,
                                       const CallOptions& options) {
  const CheckResult result = Sample(context, Envelope(line)).check(context, options);
  if (result.failure.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << line << ": " << result.failure;
}

/// The code of the Error that `call` throws; nothing if it returns.
template <class Call>
std::optional<ErrorCode> error_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.code();
  }
  return {};
}

/// A gemm whose every result is k * a's value, exactly. With a long k, cuBLASLt splits the sum and
/// needs workspace.
struct UniformGemm {
  UniformGemm(std::int64_t rows, std::int64_t columns, std::int64_t depth, float value = 1)
      : m(rows), n(columns), k(depth), a(m * k, value), b(k * n, 1), out(m * n, kNan) {}

  /// Of the first `rows` rows.
  GemmArgs args(std::int64_t rows) const {
    return {.a = a.view({rows, k}), .b = b.view({n, k}).transposed(), .out = out.view({rows, n})};
  }
  GemmArgs args() const { return args(m); }

  std::int64_t m, n, k;
  DeviceArray<__half> a, b, out;
};

}  // namespace hotplan::gpu_support
