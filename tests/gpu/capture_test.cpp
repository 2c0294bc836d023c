// Calls under stream capture.
#include <cstdint>
#include <future>
#include <optional>

#include "support/captured_graph.hpp"
#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

using Capture = ProviderTest;
using CaptureIsolation = GpuTest;

TEST_P(Capture, AnUnseenShapeReplaysOnNewValues) {
  UniformGemm product(24, 64, 8192);
  GemmArgs args = product.args();
  args.activation = Activation::gelu;
  const CapturedGraph graph(stream(), [&] { gemm(context(), args, options()); });
  EXPECT_EQ(context().stats().misses, 1U);
  for (const float value : {1.0F, 2.0F, 0.5F}) {
    product.a.fill(value);
    graph.launch(stream());
    EXPECT_TRUE(all_are(product.out.read(), 8192 * value));
  }
}

TEST_P(Capture, AContextMayBeMadeAndPreparedMeanwhile) {
  const UniformGemm product(20, 64, 8192);
  const CapturedGraph graph(stream(), [&] {
    Context inner({.device = "cuda"});
    const Prepared prepared =
        inner.prepare("gemm dtype=f16 m=1..20 n=64 k=8192 b=transposed", options());
    gemm(inner, product.args(), options());
  });
  graph.launch(stream());
  EXPECT_TRUE(all_are(product.out.read(), 8192));
}

TEST_P(Capture, AGraphOutlivesTheCacheAndTheContext) {
  UniformGemm captured(8, 64, 8192);
  const UniformGemm evicting(512, 64, 8192);
  std::optional<Context> small(ContextOptions{.device = "cuda", .capacity = 1});
  const CapturedGraph graph(stream(), [&] { gemm(*small, captured.args(), options()); });
  const auto replay_beside_sentinels = [&] {
    const DeviceArray<float> sentinels(1 << 22, 7);
    captured.out.fill(kNan);
    graph.launch(stream());
    EXPECT_TRUE(all_are(captured.out.read(), 8192));
    EXPECT_TRUE(all_are(sentinels.read(), 7));
  };
  gemm(*small, evicting.args(), options());
  small->clear();
  replay_beside_sentinels();
  small.reset();
  replay_beside_sentinels();
}

TEST_P(Capture, TakesMemoryThatTheGraphAllocates) {
  const UniformGemm product(16, 64, 256);
  const CapturedGraph graph(stream(), [&] {
    void* memory = nullptr;
    cuda::check(cudaMallocAsync(&memory, product.out.bytes(), stream()), "cudaMallocAsync");
    GemmArgs args = product.args();
    args.out = Tensor(memory, DType::f16, {product.m, product.n});
    gemm(context(), args, options());
    cuda::check(cudaMemcpyAsync(product.out.data(), memory, product.out.bytes(),
                                cudaMemcpyDeviceToDevice, stream()),
                "cudaMemcpyAsync");
    cuda::check(cudaFreeAsync(memory, stream()), "cudaFreeAsync");
  });
  graph.launch(stream());
  EXPECT_TRUE(all_are(product.out.read(), 256));
}

HOTPLAN_FOR_EACH_GPU_PROVIDER(Capture);

TEST_F(CaptureIsolation, AGlobalCaptureSurvivesAnotherThreadsPlanning) {
  const UniformGemm captured(8, 64, 8192);
  const UniformGemm planned(200, 128, 8192);
  const cuda::PrivateStream other_stream;
  // All that the other thread does falls inside the capture.
  const CapturedGraph graph(stream(), [&] {
    std::async(std::launch::async, [&] {
      Context other({.device = "cuda", .capacity = 2});
      const Prepared prepared = other.prepare("gemm dtype=bf16 m=1..12 n=96 k=4096 bias=1");
      for (const std::int64_t m : {1, 7, 33, 90, 200}) {
        gemm(other, planned.args(m), {.stream = other_stream.get()});
        gemm(context(), planned.args(m), {.stream = other_stream.get()});
      }
      context().clear();
    }).get();
    gemm(context(), captured.args(), {.stream = stream()});
  });
  graph.launch(stream());
  EXPECT_TRUE(all_are(captured.out.read(), 8192));
  EXPECT_TRUE(all_are(planned.out.read(), 8192));
}

TEST_F(CaptureIsolation, TheThreadsCaptureModeIsLeftAsFound) {
  const UniformGemm product(8, 8, 8);
  cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal;
  ASSERT_EQ(cudaThreadExchangeStreamCaptureMode(&mode), cudaSuccess);
  gemm(context(), product.args(), {.stream = stream()});
  ASSERT_EQ(cudaThreadExchangeStreamCaptureMode(&mode), cudaSuccess);
  EXPECT_EQ(mode, cudaStreamCaptureModeThreadLocal);
}

}  // namespace
}  // namespace hotplan::gpu_support
