#pragma once

#include "common/cuda/numeric.cuh"
#include "common/cuda/parameter.hpp"

namespace hotplan::cuda {

template <class Element>
__device__ float load(const Parameter& parameter, std::int64_t index, float absent = 0) {
  if (parameter.data == nullptr) return absent;
  const std::int64_t at = index * parameter.stride;
  return parameter.is_f32 ? static_cast<const float*>(parameter.data)[at]
                          : widen(static_cast<const Element*>(parameter.data)[at]);
}

template <class Element>
__device__ void store(const Parameter& parameter, std::int64_t index, float value) {
  const std::int64_t at = index * parameter.stride;
  if (parameter.is_f32) {
    static_cast<float*>(parameter.data)[at] = value;
  } else {
    static_cast<Element*>(parameter.data)[at] = narrow<Element>(value);
  }
}

}  // namespace hotplan::cuda
