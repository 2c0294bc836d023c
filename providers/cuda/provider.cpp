// The cuda provider: NVIDIA GPUs as devices, and hotplan's own kernels for them.
#include <hotplan/provider.h>
#include <hotplan/sdk/algorithm.hpp>

#include <array>
#include <cstdint>

#include "common/cuda/status.hpp"
#include "common/cuda/version.hpp"
#include "common/every_op.hpp"
#include "cuda/algorithms.hpp"
#include "cuda/device/table.hpp"

namespace hotplan::cuda {
namespace {

constexpr std::array kAlgorithms{&kGeneralGemm,
                                 &attention::kDecode,
                                 &attention::kHopper,
                                 &attention::kFlash,
                                 &attention::kGeneral,
                                 &norm::kLayerNorm,
                                 &norm::kRmsNorm,
                                 &batch_norm::kSplit,
                                 &batch_norm::kGeneral,
                                 &copy::kTiled,
                                 &copy::kGeneral,
                                 &contract::kDirect256x32,
                                 &contract::kDirect256x96,
                                 &contract::kDirect128x64,
                                 &contract::kDirect128x96,
                                 &contract::kDots,
                                 &contract::kGeneral};

Environment environment_of(int device_index) {
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device_index), "reading the GPU's properties");
    return value;
  };
  return {.multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
          .shared_bytes_per_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .l2_bytes = attribute(cudaDevAttrL2CacheSize),
          .compute_capability = (10 * attribute(cudaDevAttrComputeCapabilityMajor)) +
                                attribute(cudaDevAttrComputeCapabilityMinor)};
}

class Provider : public sdk::TableProvider<Environment> {
 public:
  explicit Provider(int device_index)
      : TableProvider(toolkit_version(), environment_of(device_index), kAlgorithms) {}
};

hotplan_provider describe_provider() {
  hotplan_provider provider = sdk::make_provider<Provider>("cuda", "cuda", every_op::kAll);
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
