// Activations. The f32 forms call no library function, so that loops over them vectorize.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace hotplan::cpu {

inline double exponential(double x) { return std::exp(x); }

/// Within 2 ulp between -87 and 88; zero below and infinite above.
inline float exponential(float x) {
  // Adding 1.5 * 2^23 rounds to an integer and leaves that integer in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kLn2High = 0x1.63p-1F;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  const float shifted = x * std::numbers::log2e_v<float> + kRounder;
  const float power = shifted - kRounder;
  const float r = x - power * kLn2High - power * kLn2Low;
  const float tail = 1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)));
  const float series = 1 + r * (1 + r * (1.F / 2 + r * (1.F / 6 + r * tail)));
  const auto scale = std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23);
  const float result = x < -87 ? 0 : series * scale;
  return x > 88 ? std::numeric_limits<float>::infinity() : result;
}

/// Within 4 ulp, near 0 too.
inline float hyperbolic_tangent(float x) {
  const float square = x * x;
  const float tail = -17.F / 315 + square * (62.F / 2835 + square * (-1382.F / 155925));
  const float series = x + x * square * (-1.F / 3 + square * (2.F / 15 + square * tail));
  return std::fabs(x) < 0.35F ? series
                              : std::copysign(1 - 2 / (exponential(2 * std::fabs(x)) + 1), x);
}

inline double normal_cdf(double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); }

/// Abramowitz and Stegun's formula 7.1.26 for erfc: an absolute error below 3e-7.
inline float normal_cdf(float x) {
  const float z = std::fabs(x) * (1 / std::numbers::sqrt2_v<float>);
  const float t = 1 / (1 + 0.3275911F * z);
  const float series =
      0.254829592F +
      t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F)));
  const float tail = 0.5F * t * series * exponential(-z * z);
  return x < 0 ? tail : 1 - tail;
}

/// Keeps a NaN.
template <class Real>
Real relu(Real x) {
  return x < 0 ? 0 : x;
}

/// So that a gate of 0 makes 0 of minus infinity, and not NaN. Keeps a NaN.
template <class Real>
Real at_least_lowest(Real x) {
  return x < std::numeric_limits<Real>::lowest() ? std::numeric_limits<Real>::lowest() : x;
}

template <class Real>
Real silu(Real x) {
  return at_least_lowest(x) / (1 + exponential(-x));
}

template <class Real>
Real gelu(Real x) {
  return at_least_lowest(x) * normal_cdf(x);
}

/// (1 + tanh(u)) / 2 is the logistic function of 2u, which does not cancel for negative u.
template <class Real>
Real gelu_tanh(Real x) {
  constexpr auto kScale = static_cast<Real>(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  constexpr auto kCubic = static_cast<Real>(0.044715);
  return at_least_lowest(x) / (1 + exponential(-kScale * (x + kCubic * x * x * x)));
}

}  // namespace hotplan::cpu
