// The provider that offers the ops' lowerings, and has the others build their steps.
#pragma once

#include <memory>
#include <vector>

#include "runtime/provider.hpp"

namespace hotplan::impl {

/// `others` are in rank order.
std::shared_ptr<const Provider> make_lowering_provider(
    const NamedDevice& device, std::vector<std::shared_ptr<const Provider>> others);

inline constexpr std::string_view kLoweringProvider = "lowering";

}  // namespace hotplan::impl
