// The activations in a few instructions each, to about 1e-6. Like those of activation.cuh they do
// not cancel for negative x, give 0 for minus infinity, and keep NaN.
#pragma once

#include <hotplan/ops/gemm.h>

#include <cstdint>

#include "common/cuda/tensor_core.cuh"

namespace hotplan::cuda {

__device__ inline float max_keeping_nan(float x, float least) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(least));
  return x;
}

/// x / (1 + 2^power), where the power is infinite if x is minus infinity.
__device__ inline float times_sigmoid(float x, float power) {
  float gate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(gate) : "f"(1 + fast_exp2(power)));
  return max_keeping_nan(x, -128) * gate;
}

__device__ inline float fast_gelu(float x) {
  // A least-squares fit of log2(normal_cdf(-t)) + t^2 / (2 ln 2) on 0..6.
  constexpr float kFit[] = {-1.4615788e-06F, 5.47965025e-05F, -0.000883372044F, 0.00835214767F,
                            -0.0537080818F,  0.262699152F,    -1.15120376F,     -0.99999713F};
  const float t = fminf(fabsf(x), 6);
  float power = kFit[0];
#pragma unroll
  for (int at = 1; at < 8; ++at) power = fmaf(power, t, kFit[at]);
  return fmaf(-t, fast_exp2(fmaf(-0.72134752F * x, x, power)), max_keeping_nan(x, 0));
}

/// Calls `apply` with the activation as a function, unless there is none.
template <class Apply>
__device__ void with_fast_activation(std::int32_t activation, const Apply& apply) {
  constexpr float kLog2E = 1.44269504F;
  constexpr float kLinear = -1.59576912F * kLog2E;
  if (activation == HOTPLAN_ACTIVATION_NONE) return;
  if (activation == HOTPLAN_ACTIVATION_SILU) {
    apply([](float x) { return times_sigmoid(x, -kLog2E * x); });
  } else if (activation == HOTPLAN_ACTIVATION_GELU_TANH) {
    apply([](float x) { return times_sigmoid(x, x * fmaf(x * x, 0.044715F * kLinear, kLinear)); });
  } else if (activation == HOTPLAN_ACTIVATION_GELU) {
    apply([](float x) { return fast_gelu(x); });
  } else {
    apply([](float x) { return max_keeping_nan(x, 0); });
  }
}

}  // namespace hotplan::cuda
