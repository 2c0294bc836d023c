#include "runtime/address_check.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include "core/fail.hpp"

namespace hotplan::impl {
namespace {

bool host_can_read(const void* address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace

AddressCheck::AddressCheck(const NamedDevice& device, std::span<const ProviderLibrary> users)
    : device_(*device.device), device_name_(device.name()), own_kind_(*device.table) {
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

inline bool AddressCheck::usable(const void* address) const {
  for (device_table::Table* kind : gpu_kinds_) {
    if (kind->hides_from_host(address)) return false;
  }
  return device_.reaches(address);
}

// Memory that a graph allocates is not mapped until the graph runs, so the driver does not know it.
bool AddressCheck::may_belong_to_a_graph(const void* address, void* stream) const {
  return device_.asynchronous() && device_.capture_id(stream) != 0 &&
         !own_kind_.hides_from_host(address) && !host_can_read(address);
}

void AddressCheck::check(const Launch& launch, const Workspace& workspace) const {
  const Schema& schema = *launch.problem.schema;
  const auto doubt = [&](std::string_view name, const void* address) {
    if (may_belong_to_a_graph(address, launch.stream)) return;
    reject(schema.name, "{} is at {}, which is not memory that {} can use", name, address,
           device_name_);
  };
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    const Layout& layout = launch.problem.operands[slot];
    if (!present(layout) || layout.alias != kNoSlot) continue;
    if (!usable(launch.buffers[slot]) && !empty(layout)) {
      doubt(schema.operands[slot].name, launch.buffers[slot]);
    }
  }
  if (workspace.given() && workspace.bytes() != 0 && !usable(workspace.data())) {
    doubt("the workspace", workspace.data());
  }
}

}  // namespace hotplan::impl
