#include "cuda/device/table.hpp"

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "common/cuda/status.hpp"
#include "common/cuda/version.hpp"
#include "common/gpu/runtime_device.hpp"
#include "cuda/device/addressability.hpp"
#include "cuda/device/device.hpp"
#include "cuda/device/driver.hpp"

namespace hotplan::cuda {
namespace {

class Table final : public gpu::GpuTable {
 public:
  int count() override {
    int gpus = 0;
    const cudaError_t status = cudaGetDeviceCount(&gpus);
    if (succeeded(status)) return gpus;
    if (status == cudaErrorNoDevice) return 0;
    if (status == cudaErrorInsufficientDriver) {
      throw std::runtime_error("no NVIDIA driver is installed, or it is too old for " +
                               toolkit_version());
    }
    throw_status(status, "counting GPUs");
  }

  bool driver_loaded() noexcept override { return find_driver() != nullptr; }

  bool hides_from_host(const void* address) noexcept override {
    const Driver* driver = known_driver();
    return driver != nullptr && is_device_memory(*driver, address);
  }

 private:
  std::unique_ptr<device_table::Device> open_first(int index) override {
    const Driver* driver = find_driver();
    if (driver == nullptr) throw std::runtime_error("libcuda.so.1 lacks a function of CUDA 12");
    return open_gpu(*driver, index);
  }
};

}  // namespace

device_table::Table& gpu_table() {
  // Never destroyed: a context may be a global that outlives this module's statics.
  static auto* const table = new Table;
  return *table;
}

}  // namespace hotplan::cuda
