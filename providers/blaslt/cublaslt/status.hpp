#pragma once

#include <cublasLt.h>

#include <new>
#include <stdexcept>
#include <string>

namespace hotplan::cublaslt {

inline void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) [[likely]] {
    return;
  }
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  throw std::runtime_error(std::string(action) + ": " + cublasLtGetStatusString(status) + " (" +
                           cublasLtGetStatusName(status) + ")");
}

/// The statuses with which cuBLASLt says that it will never run something.
inline bool is_refusal(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE ||
         status == CUBLAS_STATUS_ARCH_MISMATCH;
}

}  // namespace hotplan::cublaslt
