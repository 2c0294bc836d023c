// The provider that offers the ops' lowerings, and has the others build their steps.
#pragma once

#include <memory>
#include <vector>

#include "runtime/provider.hpp"

namespace hotplan::impl {

/// `others` are in rank order, and the first `user_count` of them rank above lowerings.
std::shared_ptr<const Provider> make_lowering_provider(
    const NamedDevice& device, std::vector<std::shared_ptr<const Provider>> others,
    std::size_t user_count);

inline constexpr std::string_view kLoweringProvider = "lowering";

}  // namespace hotplan::impl
