// The algorithms of the cuda provider. Each has a file of its own and a row in provider.cpp.
#pragma once

#include <hotplan/sdk/algorithm.hpp>

namespace hotplan::cuda {

/// What an algorithm may know of its GPU.
struct Environment {
  int device_index = 0;
};

using Algorithm = sdk::Algorithm<Environment>;

extern const Algorithm kGeneralGemm;

}  // namespace hotplan::cuda
