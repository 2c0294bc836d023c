// Calls never wait for the GPU. These tests are named Huge because a sanitizer does wait.
#include <cstdint>

#include "support/fixture.hpp"
#include "support/stream_gate.hpp"

namespace hotplan::gpu_support {
namespace {

using Asynchrony = ProviderTest;

// Preparing matters: CUDA may wait for the device when it loads a kernel.
constexpr const char* kEnvelope = "gemm dtype=f16 m=1..64 n=64 k=16384 b=transposed";

TEST_P(Asynchrony, HugeBacklogOnTheCallersStreamDelaysNoPreparedCall) {
  const UniformGemm product(64, 64, 16384);
  const Prepared prepared = context().prepare(kEnvelope, options());
  StreamGate gate(stream());
  for (std::int64_t m = 1; m <= product.m; ++m) gemm(context(), product.args(m), options());
  EXPECT_TRUE(gate.open());
  EXPECT_TRUE(all_are(product.out.read(), 16384));
}

TEST_P(Asynchrony, HugeBacklogOnAnotherStreamDelaysNoAllocationOrRelease) {
  const UniformGemm product(64, 64, 16384);
  const Prepared prepared = context().prepare(kEnvelope, options());
  const cuda::PrivateStream busy;
  StreamGate gate(busy.get());
  gemm(context(), product.args(), options());
  ASSERT_EQ(cudaStreamSynchronize(stream()), cudaSuccess);
  context().clear();
  EXPECT_EQ(context().stats().workspace_bytes, 0U);
  EXPECT_TRUE(gate.open());
  EXPECT_TRUE(all_are(product.out.read(), 16384));
}

HOTPLAN_FOR_EACH_GPU_PROVIDER(Asynchrony);

}  // namespace
}  // namespace hotplan::gpu_support
