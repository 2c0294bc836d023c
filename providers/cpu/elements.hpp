// The element types, and conversions that are free of branches so that loops over them vectorize.
#pragma once

#include <hotplan/sdk/types.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cpu/simd.hpp"

namespace hotplan::cpu {

enum class Half : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};
enum class Float8 : std::uint8_t {};  ///< E4M3

}  // namespace hotplan::cpu

template <>
inline constexpr std::int32_t hotplan::sdk::kTypeOf<hotplan::cpu::Half> = HOTPLAN_DTYPE_F16;
template <>
inline constexpr std::int32_t hotplan::sdk::kTypeOf<hotplan::cpu::BFloat16> = HOTPLAN_DTYPE_BF16;
template <>
inline constexpr std::int32_t hotplan::sdk::kTypeOf<hotplan::cpu::Float8> = HOTPLAN_DTYPE_F8_E4M3;

namespace hotplan::cpu {

/// The type that sums of T are kept in.
template <class T>
using Accumulator = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// Calls `body(T{})` for the type T of `dtype`. Throws unless that accumulates in Real.
template <class Real, class Body>
void with_element_type(std::int32_t dtype, const Body& body) {
  if constexpr (std::is_same_v<Real, float>) {
    sdk::visit_type<float, Half, BFloat16>(dtype, body);
  } else {
    sdk::visit_type<Real>(dtype, body);
  }
}

/// Calls `body(Real{})` for the type that `dtype` accumulates in. Throws if it has none.
template <class Body>
void with_accumulator_type(std::int32_t dtype, const Body& body) {
  if (dtype == sdk::kTypeOf<double>) return body(double{});
  sdk::require_type<float, Half, BFloat16>(dtype);
  body(float{});
}

inline int accumulator_bytes(std::int32_t dtype) {
  int bytes = 0;
  with_accumulator_type(dtype, [&](auto real) { bytes = sizeof real; });
  return bytes;
}

namespace detail {

template <class To, class From>
To convert_lanes(From value) {
  if constexpr (std::is_arithmetic_v<From>) {
    return static_cast<To>(value);
  } else {
    return __builtin_convertvector(value, To);
  }
}

/// `bits` holds one T in each 32-bit lane. Takes scalars and vectors alike.
template <class T, class Floats, class Ints>
Floats decode(Ints bits) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    return __builtin_bit_cast(Floats, bits << 16);
  } else if constexpr (std::is_same_v<T, Float8>) {
    const Ints magnitude = bits & 0x7f;
    const Ints is_subnormal = (magnitude - 8) >> 31;
    const Ints is_nan = (0x7e - magnitude) >> 31;
    const Ints normal = ((magnitude << 20) + ((127 - 7) << 23)) | (is_nan & 0x7f800000);
    const Ints subnormal = __builtin_bit_cast(Ints, convert_lanes<Floats>(magnitude) * 0x1p-9F);
    const Ints sign = (bits & 0x80) << 24;
    return __builtin_bit_cast(Floats, sign | (subnormal & is_subnormal) | (normal & ~is_subnormal));
  } else {
    constexpr std::int32_t kRebias = (127 - 15) << 23;
    const Ints magnitude = bits & 0x7fff;
    const Ints is_subnormal = (magnitude - 0x0400) >> 31;
    const Ints is_not_finite = (0x7bff - magnitude) >> 31;
    const Ints normal = (magnitude << 13) + kRebias + (is_not_finite & kRebias);
    const Ints subnormal = __builtin_bit_cast(Ints, convert_lanes<Floats>(magnitude) * 0x1p-24F);
    const Ints sign = (bits & 0x8000) << 16;
    return __builtin_bit_cast(Floats, sign | (subnormal & is_subnormal) | (normal & ~is_subnormal));
  }
}

inline BFloat16 round_to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return static_cast<BFloat16>((is_nan ? bits | 0x400000 : rounded) >> 16);
}

inline Half round_to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffff;
  const std::uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + ((bits >> 13) & 1)) >> 13;
  // A float near 0.5 has the spacing of subnormal halves, so the addition does the rounding.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7ff;
  std::uint32_t half = magnitude < std::bit_cast<std::uint32_t>(0x1p-14F) ? subnormal : normal;
  half = magnitude >= std::bit_cast<std::uint32_t>(0x1p16F) ? 0x7c00 : half;
  half = magnitude > 0x7f800000 ? 0x7e00 : half;
  return static_cast<Half>(half | ((bits >> 16) & 0x8000));
}

/// Saturates at 448.
inline Float8 round_to_float8(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = std::min(bits & 0x7fffffff, std::bit_cast<std::uint32_t>(448.F));
  const std::uint32_t normal =
      (magnitude - ((127 - 7) << 23) + 0x7ffff + ((magnitude >> 20) & 1)) >> 20;
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0x1p14F) & 0xf;
  std::uint32_t byte = magnitude < std::bit_cast<std::uint32_t>(0x1p-6F) ? subnormal : normal;
  byte = (bits & 0x7fffffff) > 0x7f800000 ? 0x7f : byte;
  return static_cast<Float8>(byte | ((bits >> 24) & 0x80));
}

/// An inexact result gets an odd last bit, so that a second rounding to fewer bits meets no false
/// tie.
inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const std::uint32_t too_far = std::abs(nearest) > std::abs(value) ? 1 : 0;
  const std::uint32_t inexact = nearest != value ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - too_far) | inexact);
}

}  // namespace detail

template <class T>
Accumulator<T> widen(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return detail::decode<T, float>(static_cast<std::int32_t>(value));
  }
}

/// Rounds to nearest, ties to even.
template <class T>
T narrow(Accumulator<T> value) {
  if constexpr (std::is_same_v<T, Half>) {
    return detail::round_to_half(value);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return detail::round_to_bfloat16(value);
  } else if constexpr (std::is_same_v<T, Float8>) {
    return detail::round_to_float8(value);
  } else {
    return value;
  }
}

/// Like narrow(), and rounds only once from f64 too.
template <class T, class Real>
T round_to(Real value) {
  if constexpr (std::is_same_v<Real, double> && sizeof(T) < sizeof(float)) {
    return narrow<T>(detail::round_to_odd(value));
  } else {
    return narrow<T>(static_cast<Accumulator<T>>(value));
  }
}

/// Reads and widens `Lanes` neighbouring elements.
template <int Lanes, class T>
Vector<Accumulator<T>, Lanes> load_vector(const T* source) {
  Vector<std::conditional_t<std::is_floating_point_v<T>, T, std::uint16_t>, Lanes> stored;
  std::memcpy(&stored, source, sizeof stored);
  if constexpr (std::is_floating_point_v<T>) {
    return stored;
  } else {
    return detail::decode<T, Vector<float, Lanes>>(
        detail::convert_lanes<Vector<std::int32_t, Lanes>>(stored));
  }
}

}  // namespace hotplan::cpu
