// Turns HIP's statuses into exceptions.
#pragma once

#include <hip/hip_runtime_api.h>

#include <new>
#include <stdexcept>
#include <string>

namespace hotplan::hip {

/// The runtime is the caller's too, and would show them a failure of ours as their last error.
inline bool succeeded(hipError_t status) noexcept {
  if (status != hipSuccess) static_cast<void>(hipGetLastError());
  return status == hipSuccess;
}

inline void check(hipError_t status, const char* action) {
  if (succeeded(status)) return;
  if (status == hipErrorOutOfMemory) throw std::bad_alloc();
  throw std::runtime_error(std::string(action) + ": " + hipGetErrorString(status));
}

/// For clean-up, which a global's destructor may ask for after the runtime has shut down.
inline void check_unless_exiting(hipError_t status, const char* action) {
  if (status != hipErrorDeinitialized) check(status, action);
}

}  // namespace hotplan::hip
