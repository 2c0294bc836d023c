#include "cuda/device/driver.hpp"

#include <dlfcn.h>

#include <atomic>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>

namespace hotplan::cuda {
namespace {

std::atomic<const Driver*> found_driver{nullptr};

std::optional<Driver> resolve(void* library) {
  bool complete = true;
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    complete = complete && function != nullptr;
  };
  Driver driver{};
  find(driver.error_string, "cuGetErrorString");
  find(driver.device_by_index, "cuDeviceGet");
  find(driver.retain_primary_context, "cuDevicePrimaryCtxRetain");
  find(driver.current_context, "cuCtxGetCurrent");
  find(driver.current_device, "cuCtxGetDevice");
  find(driver.push_context, "cuCtxPushCurrent_v2");
  find(driver.pop_context, "cuCtxPopCurrent_v2");
  find(driver.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  find(driver.pointer_attributes, "cuPointerGetAttributes");
  find(driver.stream_is_capturing, "cuStreamIsCapturing");
  find(driver.stream_id, "cuStreamGetId");
  find(driver.record_event, "cuEventRecord");
  find(driver.encode_tensor_map, "cuTensorMapEncodeTiled");
  return complete ? std::optional(driver) : std::nullopt;
}

}  // namespace

void Driver::throw_status(CUresult status, const char* action) const {
  if (status == CUDA_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
  const char* text = nullptr;
  if (error_string(status, &text) != CUDA_SUCCESS) text = "unknown error";
  throw std::runtime_error(std::string(action) + ": " + text + " (driver status " +
                           std::to_string(status) + ")");
}

const Driver* find_driver() noexcept {
  if (const Driver* driver = known_driver()) return driver;
  // Never closed: the functions must stay valid.
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  static const std::optional<Driver> driver = resolve(library);
  if (driver) found_driver.store(&*driver, std::memory_order_release);
  return known_driver();
}

const Driver* known_driver() noexcept { return found_driver.load(std::memory_order_acquire); }

}  // namespace hotplan::cuda
