#include "support/extreme_values.hpp"

#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

class ManagedMemory final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* memory = nullptr;
    cuda::check(cudaMallocManaged(&memory, bytes), "cudaMallocManaged");
    return memory;
  }
  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    cuda::succeeded(cudaFree(memory));
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

class GpuExtremes : public GpuTest {
 protected:
  test::ExtremeValues values() {
    return {context(), &memory_, [] { ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess); }};
  }

 private:
  ManagedMemory memory_;
};

TEST_F(GpuExtremes, AnAlphaOfZeroHidesNan) { values().expect_alpha_of_zero_to_hide_nan(); }

TEST_F(GpuExtremes, ActivationsMakeZeroOfMinusInfinity) {
  values().expect_activations_to_zero_minus_infinity<float>();
  values().expect_activations_to_zero_minus_infinity<double>();
}

TEST_F(GpuExtremes, F64IsRoundedOnce) {
  values().expect_f64_to_be_rounded_once(DType::f16);
  values().expect_f64_to_be_rounded_once(DType::bf16);
}

TEST_F(GpuExtremes, EqualValuesNormalizeToZero) {
  values().expect_equal_values_to_normalize_to_zero();
}

}  // namespace
}  // namespace hotplan::gpu_support
