#include "hip/table.hpp"

#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "common/gpu/runtime_device.hpp"
#include "hip/runtime.hpp"

namespace hotplan::hip {
namespace {

using device_table::ThreadState;

constexpr const char* kNoCapture = "stream capture is not supported on AMD GPUs yet";

/// Makes the GPU current, in relaxed capture mode.
ThreadState bind(int index) {
  int before = 0;
  check(hipGetDevice(&before), "reading the current GPU");
  if (before != index) check(hipSetDevice(index), "making the GPU current");
  hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
  const hipError_t status = hipThreadExchangeStreamCaptureMode(&mode);
  if (status != hipSuccess) succeeded(hipSetDevice(before));
  check(status, "relaxing the capture mode");
  return {before, mode};
}

void restore(ThreadState previous, int index) noexcept {
  auto mode = static_cast<hipStreamCaptureMode>(previous.capture_mode);
  succeeded(hipThreadExchangeStreamCaptureMode(&mode));
  if (previous.device != index) succeeded(hipSetDevice(previous.device));
}

/// Empty for plain host memory.
std::optional<hipPointerAttribute_t> attributes_of(const void* address) noexcept {
  hipPointerAttribute_t attributes{};
  const bool known = succeeded(hipPointerGetAttributes(&attributes, address)) &&
                     attributes.type != hipMemoryTypeUnregistered;
  return known ? std::optional(attributes) : std::nullopt;
}

bool is_device_memory(const hipPointerAttribute_t& attributes) {
  return attributes.type == hipMemoryTypeDevice && attributes.isManaged == 0;
}

std::string describe_model(int index) {
  hipDeviceProp_t properties{};
  check(hipGetDeviceProperties(&properties, index), "reading the GPU's properties");
  return std::string(properties.name) + ", " + properties.gcnArchName + ", " +
         std::to_string(properties.multiProcessorCount) + " CUs";
}

class Gpu final : public gpu::RuntimeDevice<Runtime> {
 public:
  explicit Gpu(int index) : RuntimeDevice(index), index_(index), model_(describe_model(index)) {}

  std::string model() const override { return model_; }
  ThreadState enter(const char* /*range*/) override { return bind(index_); }
  void leave(ThreadState previous) noexcept override { restore(previous, index_); }

  /// Not a peer's memory: HIP does not tell whether access to it is enabled.
  bool reaches(const void* address) override {
    const auto found = attributes_of(address);
    if (!found) return false;
    if (is_device_memory(*found)) return found->device == index_;
    return found->isManaged != 0 || found->devicePointer == address;
  }

  /// A captured hipBLASLt launch keeps its handle's synchronization buffer, so two graphs that are
  /// replayed at once could deadlock. Every launch asks this first.
  std::uint64_t capture_id(void* stream) override {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    check(hipStreamIsCapturing(as_stream(stream), &status), "asking whether the stream captures");
    if (status != hipStreamCaptureStatusNone) throw std::runtime_error(kNoCapture);
    return 0;
  }
  void retain_in_capture(void* /*stream*/, void (*on_release)(void*), void* object) override {
    on_release(object);
    throw std::runtime_error(kNoCapture);
  }

  /// HIP 6 has no stream ids.
  std::uint64_t stream_identity(void* stream, bool /*capturing*/) override {
    return gpu::identity_by_handle(stream, hipStreamPerThread);
  }
  void record_event(void* event, void* stream) override {
    check(hipEventRecord(as_event(event), as_stream(stream)), "recording an event");
  }

 private:
  int index_;
  std::string model_;
};

class Table final : public gpu::GpuTable {
 public:
  int count() override {
    int gpus = 0;
    const hipError_t status = hipGetDeviceCount(&gpus);
    if (!succeeded(status) && status == hipErrorNoDevice) return 0;
    check(status, "counting AMD GPUs");
    return gpus;
  }

  /// Any question to HIP would initialize it, so only hotplan's own use counts.
  bool driver_loaded() noexcept override { return opened_; }
  bool hides_from_host(const void* address) noexcept override {
    const auto found = opened_ ? attributes_of(address) : std::nullopt;
    return found && is_device_memory(*found);
  }

 private:
  std::unique_ptr<device_table::Device> open_first(int index) override {
    const ThreadState previous = bind(index);
    try {
      auto gpu = std::make_unique<Gpu>(index);
      restore(previous, index);
      opened_ = true;
      return gpu;
    } catch (...) {
      restore(previous, index);
      throw;
    }
  }

  std::atomic<bool> opened_ = false;
};

}  // namespace

device_table::Table& gpu_table() {
  // Never destroyed: a context may be a global that outlives this module's statics.
  static auto* const table = new Table;
  return *table;
}

}  // namespace hotplan::hip
