// Finds and loads providers. A provider is loaded once for the process and never unloaded.
#pragma once

#include <hotplan/provider.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/device_table.hpp"

namespace hotplan::impl {

struct ProviderLibrary {
  std::string name;  ///< The file's stem if it did not load.
  std::string path;  ///< Empty if it is linked in.
  const hotplan_provider* table = nullptr;
  std::string failure{};  ///< Why `table` is null.

  /// Null unless this provider supplies its kind of device.
  device_table::Table* devices() const {
    return table == nullptr ? nullptr : static_cast<device_table::Table*>(table->reserved);
  }
};

/// The device kinds that hotplan ships providers for, GPUs first.
std::vector<std::string_view> shipped_kinds();
/// The one that supplies the kind's devices. It needs no vendor library, so it is quick to load.
ProviderLibrary shipped_device_provider(std::string_view kind);
/// In rank order. Empty for a kind that is not shipped.
std::vector<ProviderLibrary> shipped_providers(std::string_view kind);
/// Those at these paths, and then those of HOTPLAN_PROVIDER_PATH.
std::vector<ProviderLibrary> user_providers(std::span<const std::string> paths);

/// A message's text, even if its writer left out the terminating zero.
std::string text_of(const hotplan_message& message);

}  // namespace hotplan::impl
