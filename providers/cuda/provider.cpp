// The cuda provider: NVIDIA GPUs as devices, and hotplan's own kernels for them.
#include <hotplan/ops/gemm.h>
#include <hotplan/provider.h>
#include <hotplan/sdk/algorithm.hpp>

#include <array>
#include <cstdint>

#include "common/cuda/version.hpp"
#include "cuda/algorithms.hpp"
#include "cuda/device/table.hpp"

namespace hotplan::cuda {
namespace {

constexpr std::array kAlgorithms{&kGeneralGemm};

constexpr hotplan_op_support kGemm = sdk::op_support(
    HOTPLAN_OP_GEMM, sdk::first_slots(HOTPLAN_GEMM_OUT + 1),
    sdk::first_slots(HOTPLAN_GEMM_TF32 + 1), sdk::first_slots(HOTPLAN_GEMM_BETA + 1));
constexpr std::array kOps{&kGemm};

class Provider : public sdk::TableProvider<Environment> {
 public:
  explicit Provider(int device_index)
      : TableProvider(HOTPLAN_VERSION ", " + toolkit_version(), {device_index}, kAlgorithms) {}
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
