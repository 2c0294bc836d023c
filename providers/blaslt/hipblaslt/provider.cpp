// The hipblaslt provider: the BLASLt engine over AMD's library.
#include "blaslt/engine/provider.hpp"

#include "blaslt/hipblaslt/library.hpp"

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* /*message*/) {
  using Provider = hotplan::blaslt::Provider<hotplan::hipblaslt::Library>;
  static constexpr hotplan_provider kProvider =
      hotplan::sdk::make_provider<Provider>("hipblaslt", "hip", hotplan::blaslt::kOps);
  return &kProvider;
}
