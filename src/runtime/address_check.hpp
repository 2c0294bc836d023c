// Refuses pointers to memory that the context's device cannot use.
#pragma once

#include <hotplan/options.hpp>

#include <span>
#include <string>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/plan.hpp"

namespace hotplan::impl {

class AddressCheck {
 public:
  AddressCheck(const NamedDevice& device, std::span<const ProviderLibrary> users);

  /// Notices GPU drivers that the process has loaded since. Too slow for every call.
  /// Returns whether there is one.
  bool refresh() const;
  void check(const Launch& launch, const Workspace& workspace) const;

 private:
  bool usable(const void* address) const;
  bool may_belong_to_a_graph(const void* address, void* stream) const;

  Device& device_;
  std::string device_name_;
  device_table::Table& own_kind_;
  std::vector<device_table::Table*> gpu_kinds_;  // only for a CPU context
};

}  // namespace hotplan::impl
