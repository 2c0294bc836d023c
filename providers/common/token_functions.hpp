// What the functions of an element-wise expression compute, on the host and on a GPU.
#pragma once

#include <hotplan/ops/elementwise.h>
#include <hotplan/ops/gemm.h>

#include <cmath>

#include "common/complex.hpp"

namespace hotplan::tokens {

/// The activation of GEMM that computes the same, if any.
HOTPLAN_ON_BOTH inline int activation_of(int token) {
  if (token == HOTPLAN_TOKEN_RELU) return HOTPLAN_ACTIVATION_RELU;
  if (token == HOTPLAN_TOKEN_SILU) return HOTPLAN_ACTIVATION_SILU;
  if (token == HOTPLAN_TOKEN_GELU) return HOTPLAN_ACTIVATION_GELU;
  return token == HOTPLAN_TOKEN_GELU_TANH ? HOTPLAN_ACTIVATION_GELU_TANH : HOTPLAN_ACTIVATION_NONE;
}

/// Both keep a NaN.
template <class T>
HOTPLAN_ON_BOTH T larger(T x, T y) {
  return y > x || y != y ? y : x;  // NOLINT(misc-redundant-expression)
}
template <class T>
HOTPLAN_ON_BOTH T smaller(T x, T y) {
  return y < x || y != y ? y : x;  // NOLINT(misc-redundant-expression)
}

template <class T>
HOTPLAN_ON_BOTH T softplus(T x) {
  return larger<T>(x, 0) + std::log1p(std::exp(-std::fabs(x)));
}

/// But for negation, conjugation and the activations that GEMM has.
template <class T>
HOTPLAN_ON_BOTH T real_function(int token, T x) {
  switch (token) {
    case HOTPLAN_TOKEN_IMAG:
      return 0;
    case HOTPLAN_TOKEN_ABS:
      return std::fabs(x);
    case HOTPLAN_TOKEN_RSQRT:
      return 1 / std::sqrt(x);
    case HOTPLAN_TOKEN_SQRT:
      return std::sqrt(x);
    case HOTPLAN_TOKEN_EXP:
      return std::exp(x);
    case HOTPLAN_TOKEN_LOG:
      return std::log(x);
    case HOTPLAN_TOKEN_SIN:
      return std::sin(x);
    case HOTPLAN_TOKEN_COS:
      return std::cos(x);
    case HOTPLAN_TOKEN_TAN:
      return std::tan(x);
    case HOTPLAN_TOKEN_SINH:
      return std::sinh(x);
    case HOTPLAN_TOKEN_COSH:
      return std::cosh(x);
    case HOTPLAN_TOKEN_TANH:
      return std::tanh(x);
    case HOTPLAN_TOKEN_ASIN:
      return std::asin(x);
    case HOTPLAN_TOKEN_ACOS:
      return std::acos(x);
    case HOTPLAN_TOKEN_ATAN:
      return std::atan(x);
    case HOTPLAN_TOKEN_ASINH:
      return std::asinh(x);
    case HOTPLAN_TOKEN_ACOSH:
      return std::acosh(x);
    case HOTPLAN_TOKEN_ATANH:
      return std::atanh(x);
    case HOTPLAN_TOKEN_EXPM1:
      return std::expm1(x);
    case HOTPLAN_TOKEN_LOG1P:
      return std::log1p(x);
    case HOTPLAN_TOKEN_ERF:
      return std::erf(x);
    case HOTPLAN_TOKEN_FLOOR:
      return std::floor(x);
    case HOTPLAN_TOKEN_CEIL:
      return std::ceil(x);
    case HOTPLAN_TOKEN_ROUND:
      return std::rint(x);
    case HOTPLAN_TOKEN_SIGN:
      return x > 0 ? 1 : x < 0 ? -1 : x;
    case HOTPLAN_TOKEN_SIGMOID:
      return 1 / (1 + std::exp(-x));
    case HOTPLAN_TOKEN_SOFTPLUS:
      return softplus(x);
    case HOTPLAN_TOKEN_SOFTSIGN:
      return std::isinf(x) ? std::copysign(T{1}, x) : x / (1 + std::fabs(x));
    case HOTPLAN_TOKEN_MISH:
      return std::isinf(x) && x < 0 ? 0 : x * std::tanh(softplus(x));
    default:
      return x;
  }
}

/// `Library` is std::complex or its like. `y` counts for a division alone.
template <class Library, class Number>
HOTPLAN_ON_BOTH Number complex_function(int token, Number x, Number y) {
  const Library z(x.re, x.im);
  const auto own = [](Library value) { return Number(value.real(), value.imag()); };
  switch (token) {
    case HOTPLAN_TOKEN_DIVIDE:
      return own(z / Library(y.re, y.im));
    case HOTPLAN_TOKEN_REAL:
      return x.re;
    case HOTPLAN_TOKEN_IMAG:
      return x.im;
    case HOTPLAN_TOKEN_ABS:
      return abs(z);
    case HOTPLAN_TOKEN_RSQRT:
      return own(Library(1) / sqrt(z));
    case HOTPLAN_TOKEN_SQRT:
      return own(sqrt(z));
    case HOTPLAN_TOKEN_EXP:
      return own(exp(z));
    case HOTPLAN_TOKEN_LOG:
      return own(log(z));
    case HOTPLAN_TOKEN_SIN:
      return own(sin(z));
    case HOTPLAN_TOKEN_COS:
      return own(cos(z));
    case HOTPLAN_TOKEN_TAN:
      return own(tan(z));
    case HOTPLAN_TOKEN_SINH:
      return own(sinh(z));
    case HOTPLAN_TOKEN_COSH:
      return own(cosh(z));
    case HOTPLAN_TOKEN_TANH:
      return own(tanh(z));
    default:
      return x;
  }
}

}  // namespace hotplan::tokens
