#include <hotplan/provider.h>

#include <cstdint>

namespace hotplan::mock {
const hotplan_provider* provider_table(const char* variant, hotplan_message* message);
}

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* message) {
  return hotplan::mock::provider_table(MOCK_VARIANT, message);
}
