// The cuda provider: NVIDIA GPUs as devices, and hotplan's own kernels for them.
#include <hotplan/ops/attention.h>
#include <hotplan/ops/gemm.h>
#include <hotplan/provider.h>
#include <hotplan/sdk/algorithm.hpp>

#include <array>
#include <cstdint>

#include "common/cuda/status.hpp"
#include "common/cuda/version.hpp"
#include "cuda/algorithms.hpp"
#include "cuda/device/table.hpp"

namespace hotplan::cuda {
namespace {

constexpr std::array kAlgorithms{&kGeneralGemm, &attention::kDecode, &attention::kFlash,
                                 &attention::kGeneral};

constexpr hotplan_op_support kGemm = sdk::op_support(
    HOTPLAN_OP_GEMM, sdk::first_slots(HOTPLAN_GEMM_OUT + 1),
    sdk::first_slots(HOTPLAN_GEMM_TF32 + 1), sdk::first_slots(HOTPLAN_GEMM_BETA + 1));
constexpr hotplan_op_support kAttention = sdk::op_support(
    HOTPLAN_OP_ATTENTION, sdk::first_slots(HOTPLAN_ATTENTION_OUT + 1),
    sdk::first_slots(HOTPLAN_ATTENTION_WINDOW + 1), sdk::first_slots(HOTPLAN_ATTENTION_SCALE + 1));
constexpr std::array kOps{&kGemm, &kAttention};

Environment environment_of(int device_index) {
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device_index), "reading the GPU's properties");
    return value;
  };
  return {.multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
          .shared_bytes_per_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .l2_bytes = attribute(cudaDevAttrL2CacheSize)};
}

class Provider : public sdk::TableProvider<Environment> {
 public:
  explicit Provider(int device_index)
      : TableProvider(toolkit_version(), environment_of(device_index), kAlgorithms) {}
};

hotplan_provider describe_provider() {
  hotplan_provider provider = sdk::make_provider<Provider>("cuda", "cuda", kOps);
  provider.reserved = &gpu_table();
  return provider;
}

}  // namespace
}  // namespace hotplan::cuda

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* message) {
  const hotplan_provider* result = nullptr;
  hotplan::sdk::guarded(message, [&] {
    static const hotplan_provider provider = hotplan::cuda::describe_provider();
    result = &provider;
  });
  return result;
}
