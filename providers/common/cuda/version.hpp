#pragma once

#include <cuda_runtime_api.h>

#include <string>

namespace hotplan::cuda {

/// The toolkit that this was built with, such as "CUDA 13.0".
inline std::string toolkit_version() {
  return "CUDA " + std::to_string(CUDART_VERSION / 1000) + "." +
         std::to_string(CUDART_VERSION % 1000 / 10);
}

}  // namespace hotplan::cuda
