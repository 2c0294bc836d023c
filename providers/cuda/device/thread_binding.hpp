#pragma once

#include "common/device_table.hpp"
#include "cuda/device/driver.hpp"

namespace hotplan::cuda {

/// Points the calling thread at one GPU, in relaxed capture mode, and back again.
///
/// It pushes and pops the context: going back with cudaSetDevice would create a context on GPU 0
/// for a thread that had none.
class ThreadBinding {
 public:
  ThreadBinding(const Driver& driver, int index) : driver_(&driver) {
    driver.check(driver.device_by_index(&device_, index), "finding the GPU");
    driver.check(driver.retain_primary_context(&context_, device_), "opening the GPU");
  }

  device_table::ThreadState bind() const {
    CUcontext current = nullptr;
    const CUresult status = driver_->current_context(&current);
    // A global's destructor may come after the driver's, and then has nothing left to release.
    if (status == CUDA_ERROR_DEINITIALIZED) return {kKept, CU_STREAM_CAPTURE_MODE_RELAXED};
    driver_->check(status, "reading the current context");

    const bool keep = current == context_ || (current != nullptr && on_this_device());
    if (!keep) driver_->check(driver_->push_context(context_), "making the GPU current");
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (const CUresult relaxed = driver_->exchange_capture_mode(&mode); relaxed != CUDA_SUCCESS) {
      if (!keep) pop();
      driver_->throw_status(relaxed, "relaxing the capture mode");
    }
    return {keep ? kKept : kPushed, mode};
  }

  /// Undoing bind() fails only if the driver has shut down, and then nothing is left to undo.
  void restore(device_table::ThreadState previous) const noexcept {
    auto mode = static_cast<CUstreamCaptureMode>(previous.capture_mode);
    static_cast<void>(driver_->exchange_capture_mode(&mode));
    if (previous.device == kPushed) pop();
  }

 private:
  static constexpr int kKept = 0;
  static constexpr int kPushed = 1;

  void pop() const noexcept {
    CUcontext popped = nullptr;
    static_cast<void>(driver_->pop_context(&popped));
  }

  /// A caller's own context on this GPU stays current, since its streams belong to it.
  bool on_this_device() const {
    CUdevice current = 0;
    return driver_->current_device(&current) == CUDA_SUCCESS && current == device_;
  }

  const Driver* driver_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace hotplan::cuda
