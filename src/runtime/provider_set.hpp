// A device and the providers that work on it, in rank order.
#pragma once

#include <hotplan/reports.hpp>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/rates.hpp"
#include "runtime/device.hpp"
#include "runtime/provider.hpp"
#include "runtime/provider_library.hpp"

namespace hotplan::impl {

class ProviderSet {
 public:
  ProviderSet(std::string_view device, std::span<const ProviderLibrary> users);

  const NamedDevice& named_device() const { return device_; }
  Device& device() const { return *device_.device; }
  std::span<const std::shared_ptr<const Provider>> providers() const { return providers_; }
  /// The first of those, which are the user's.
  std::span<const std::shared_ptr<const Provider>> of_user() const {
    return providers().first(user_count_);
  }
  const rates::Rates& rates() const { return device().asynchronous() ? rates::kGpu : rates::kCpu; }
  /// Throws if the set has none of that name.
  const Provider& named(std::string_view name) const;
  /// Those in use, and then those that were skipped.
  std::vector<ProviderInfo> infos() const;

 private:
  void add(const ProviderLibrary& library, bool from_user);

  NamedDevice device_;
  std::vector<std::shared_ptr<const Provider>> providers_;
  std::vector<ProviderInfo> skipped_;
  std::size_t user_count_ = 0;
};

/// Every provider of every device kind, each tried on its first device.
std::vector<ProviderInfo> survey_providers(std::span<const std::string> user_paths);

}  // namespace hotplan::impl
