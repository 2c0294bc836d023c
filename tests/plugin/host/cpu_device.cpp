#include <cstring>

#include "plugin/host/layer.hpp"

namespace hotplan::host {
namespace {

class CpuDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }
  void* stream() const override { return nullptr; }
  std::shared_ptr<void> allocate(std::size_t bytes) override {
    const auto memory = std::make_shared<std::vector<std::byte>>(bytes);
    return {memory, memory->data()};
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes != 0) std::memcpy(to, from, bytes);
  }
  std::vector<Manner> manners() override { return {}; }
};

}  // namespace

std::unique_ptr<Device> cpu_device() { return std::make_unique<CpuDevice>(); }

}  // namespace hotplan::host
