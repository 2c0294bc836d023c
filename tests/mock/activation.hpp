#pragma once

#include <hotplan/ops/gemm.h>

#include <cmath>
#include <cstdint>
#include <numbers>

namespace hotplan::mock {

/// NaN stays NaN.
inline double activate(std::int64_t activation, double x) {
  switch (activation) {
    case HOTPLAN_ACTIVATION_RELU:
      return x < 0 ? 0 : x;
    case HOTPLAN_ACTIVATION_GELU_TANH:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case HOTPLAN_ACTIVATION_GELU:
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case HOTPLAN_ACTIVATION_SILU:
      return x / (1 + std::exp(-x));
    default:
      return x;
  }
}

}  // namespace hotplan::mock
