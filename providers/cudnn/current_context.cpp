#include "cudnn/current_context.hpp"

#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace hotplan::cudnn {

ContextId current_context() {
  // Not linked, so that the provider loads on a machine without a driver.
  static const auto get_id = reinterpret_cast<PFN_cuCtxGetId_v12000>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), "cuCtxGetId"));
  ContextId id = 0;
  const CUresult status = get_id != nullptr ? get_id(nullptr, &id) : CUDA_ERROR_NOT_FOUND;
  if (status != CUDA_SUCCESS) {
    throw std::runtime_error("reading the current context: driver status " +
                             std::to_string(status));
  }
  return id;
}

}  // namespace hotplan::cudnn
