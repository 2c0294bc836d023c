// One context's instance of a provider library: the library's side of the C ABI.
#pragma once

#include <memory>

#include "runtime/provider.hpp"
#include "runtime/provider_library.hpp"

namespace hotplan::impl {

/// Throws, with the reason, if the provider cannot work on this device.
std::shared_ptr<const Provider> open_provider(const ProviderLibrary& library,
                                              const NamedDevice& device);

/// All that can be told without opening it.
ProviderInfo describe(const ProviderLibrary& library);

}  // namespace hotplan::impl
