// The hip provider: AMD GPUs as devices. It has no kernels, and so no general paths.
#include <hip/hip_version.h>
#include <hotplan/provider.h>
#include <hotplan/sdk/algorithm.hpp>

#include <cstdint>
#include <string>
#include <variant>

#include "hip/table.hpp"

namespace {

class Provider : public hotplan::sdk::TableProvider<std::monostate> {
 public:
  explicit Provider(int /*device_index*/)
      : TableProvider(
            "HIP " + std::to_string(HIP_VERSION_MAJOR) + "." + std::to_string(HIP_VERSION_MINOR),
            {}, {}) {}
};

}  // namespace

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* message) {
  const hotplan_provider* result = nullptr;
  hotplan::sdk::guarded(message, [&] {
    static const hotplan_provider provider = [] {
      hotplan_provider table = hotplan::sdk::make_provider<Provider>("hip", "hip", {});
      table.reserved = &hotplan::hip::gpu_table();
      return table;
    }();
    result = &provider;
  });
  return result;
}
