#pragma once

#include <hotplan/ops/gemm.h>

#include <cstdint>

namespace hotplan::cuda {

/// x * gate, where a closed gate wins over an x that overflowed to minus infinity.
template <class Real>
__device__ Real gated(Real x, Real gate) {
  return gate == 0 ? Real(0) : x * gate;
}

template <class Real>
__device__ Real sigmoid(Real x) {
  return 1 / (1 + exp(-x));
}

/// Both GELUs avoid the textbook 1 + tanh and 1 + erf, which cancel for negative x.
template <class Real>
__device__ Real activate(std::int32_t activation, Real x) {
  constexpr Real kSqrtHalf = 0.70710678118654752440;
  constexpr Real kSqrtEightOverPi = 1.59576912160573071176;
  constexpr Real kCubicWeight = 0.044715;
  switch (activation) {
    case HOTPLAN_ACTIVATION_RELU:
      return x < 0 ? Real(0) : x;
    case HOTPLAN_ACTIVATION_GELU_TANH:
      return gated(x, sigmoid(kSqrtEightOverPi * x * (1 + kCubicWeight * x * x)));
    case HOTPLAN_ACTIVATION_GELU:
      return gated(x, erfc(-kSqrtHalf * x) / 2);
    case HOTPLAN_ACTIVATION_SILU:
      return gated(x, sigmoid(x));
    default:
      return x;
  }
}

}  // namespace hotplan::cuda
