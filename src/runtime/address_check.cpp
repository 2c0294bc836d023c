#include "runtime/address_check.hpp"

#include "core/fail.hpp"

namespace hotplan::impl {

AddressCheck::AddressCheck(const NamedDevice& device, std::span<const ProviderLibrary> users)
    : device_(*device.device), device_name_(device.name()) {
  if (device_.asynchronous()) return;
  for (const std::string_view kind : shipped_kinds()) {
    if (kind != device.kind) gpu_kinds_.push_back(shipped_device_provider(kind).devices());
  }
  for (const ProviderLibrary& library : users) gpu_kinds_.push_back(library.devices());
  std::erase(gpu_kinds_, nullptr);
  refresh();
}

bool AddressCheck::refresh() const {
  return std::ranges::count_if(gpu_kinds_, &device_table::Table::driver_loaded) != 0;
}

bool AddressCheck::usable(const void* address) const {
  for (device_table::Table* kind : gpu_kinds_) {
    if (kind->hides_from_host(address)) return false;
  }
  return device_.reaches(address);
}

void AddressCheck::check(const Launch& launch, const Workspace& workspace) const {
  const Schema& schema = *launch.problem.schema;
  const auto refuse = [&](std::string_view name, const void* address) {
    reject(schema.name, "{} is at {}, which is not memory that {} can use", name, address,
           device_name_);
  };
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    const Layout& layout = launch.problem.operands[slot];
    if (!present(layout) || layout.alias != kNoSlot) continue;
    if (!usable(launch.buffers[slot]) && !empty(layout)) {
      refuse(schema.operands[slot].name, launch.buffers[slot]);
    }
  }
  if (workspace.given && workspace.bytes != 0 && !usable(workspace.data)) {
    refuse("the workspace", workspace.data);
  }
}

}  // namespace hotplan::impl
