#pragma once

#include <hipblaslt/hipblaslt.h>

#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace hotplan::hipblaslt {

inline void check(hipblasStatus_t status, const char* action) {
  if (status == HIPBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  if (status != HIPBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(std::string(action) + ": hipBLAS status " + std::to_string(status));
  }
}

/// The statuses with which hipBLASLt says that it will never run something.
inline bool is_refusal(hipblasStatus_t status) {
  return status == HIPBLAS_STATUS_NOT_SUPPORTED || status == HIPBLAS_STATUS_INVALID_VALUE;
}

/// One of hipBLASLt's objects, with the function that destroys it.
template <class Pointer>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, hipblasStatus_t (*)(Pointer)>;

template <class Pointer, class Create, class... Arguments>
Owned<Pointer> make(Create create, hipblasStatus_t (*destroy)(Pointer), const char* action,
                    Arguments... arguments) {
  Pointer made = nullptr;
  check(create(&made, arguments...), action);
  return {made, destroy};
}

}  // namespace hotplan::hipblaslt
