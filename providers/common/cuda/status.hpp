// Turns the CUDA runtime's statuses into exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <new>
#include <stdexcept>
#include <string>

namespace hotplan::cuda {

/// The runtime remembers a failure, and would blame it on the next kernel launch.
inline void forget_last_error() noexcept { static_cast<void>(cudaGetLastError()); }

[[noreturn]] inline void throw_status(cudaError_t status, const char* action) {
  forget_last_error();
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw std::runtime_error(std::string(action) + ": " + cudaGetErrorString(status) + " (" +
                           cudaGetErrorName(status) + ")");
}

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) [[unlikely]] {
    throw_status(status, action);
  }
}

/// For clean-up, which a global's destructor may ask for after the runtime has shut down.
inline void check_unless_exiting(cudaError_t status, const char* action) {
  if (status != cudaErrorCudartUnloading) check(status, action);
}

/// For steps that may fail without harm, and for destructors.
inline bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) forget_last_error();
  return status == cudaSuccess;
}

}  // namespace hotplan::cuda
