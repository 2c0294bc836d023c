#include <random>
#include <vector>

#include "sm90_gemm.hpp"
#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

using Sm90BuildingBlocks = GpuTest;

TEST_F(Sm90BuildingBlocks, MakeAPersistentGemmWithClusterMulticast) {
  if (!is_hopper()) GTEST_SKIP() << "needs a Hopper GPU";
  constexpr int kM = 300;
  constexpr int kN = 203;
  constexpr int kK = 328;
  std::mt19937 random(1);
  const auto small_integers = [&](int count) {
    std::vector<__nv_bfloat16> values(count);
    for (__nv_bfloat16& value : values) value = static_cast<float>(random() % 17) - 8;
    DeviceArray<__nv_bfloat16> array(count);
    array.tile(values);
    return array;
  };
  const auto a = small_integers(kM * kK);
  const auto b = small_integers(kN * kK);
  const std::vector<float> left = a.read();
  const std::vector<float> right = b.read();
  std::vector<float> expected;
  for (int at = 0; at < kM * kN; ++at) {
    double sum = 0;
    for (int k = 0; k < kK; ++k) sum += double{left[at / kN * kK + k]} * right[at % kN * kK + k];
    expected.push_back(static_cast<float>(sum));
  }
  // With many tiles for a cluster, and with none for some.
  for (const int clusters : {1, 5, 20}) {
    const DeviceArray<float> out(std::int64_t{kM} * kN, kNan);
    launch({a.data(), b.data(), out.data(), kM, kN, kK}, clusters, stream());
    EXPECT_TRUE(out.read() == expected) << clusters << " clusters";
  }
}

}  // namespace
}  // namespace hotplan::gpu_support
