// The few driver functions that are cheaper than the runtime's, or do what it cannot. They are
// looked up at run time, so the provider loads on a machine without a driver.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

namespace hotplan::cuda {

struct Driver {
  PFN_cuGetErrorString_v6000 error_string;
  PFN_cuDeviceGet_v2000 device_by_index;
  PFN_cuDevicePrimaryCtxRetain_v7000 retain_primary_context;
  PFN_cuCtxGetCurrent_v4000 current_context;
  PFN_cuCtxGetDevice_v2000 current_device;
  PFN_cuCtxPushCurrent_v4000 push_context;
  PFN_cuCtxPopCurrent_v4000 pop_context;
  PFN_cuThreadExchangeStreamCaptureMode_v10010 exchange_capture_mode;
  PFN_cuPointerGetAttributes_v7000 pointer_attributes;
  PFN_cuStreamIsCapturing_v10000 stream_is_capturing;
  PFN_cuStreamGetId_v12000 stream_id;
  PFN_cuEventRecord_v2000 record_event;
  PFN_cuTensorMapEncodeTiled_v12000 encode_tensor_map;

  [[noreturn]] void throw_status(CUresult status, const char* action) const;
  void check(CUresult status, const char* action) const {
    if (status != CUDA_SUCCESS) [[unlikely]] {
      throw_status(status, action);
    }
  }
};

/// The driver, if the process has loaded it, else null. Never loads or initializes it.
const Driver* find_driver() noexcept;
/// The driver, if find_driver() has ever found it. Quick.
const Driver* known_driver() noexcept;

}  // namespace hotplan::cuda
