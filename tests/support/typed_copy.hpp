// Test data in any element type, converted without any of the library's code.
#pragma once

#include <hotplan/tensor.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/host_array.hpp"

namespace hotplan::test {

/// Truncates, and flushes what would be subnormal in f16.
inline std::uint16_t to_bits(DType dtype, float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (dtype == DType::bf16) return bits >> 16;
  const std::uint32_t sign = (bits >> 16) & 0x8000;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
  if (std::abs(value) < 0x1p-14F) return sign;
  return sign | (((bits & 0x7FFFFFFF) >> 13) - ((127 - 15) << 10));
}

inline float from_bits(DType dtype, std::uint16_t bits) {
  if (dtype == DType::bf16) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  const int exponent = (bits >> 10) & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  float size = exponent == 0 ? fraction * 0x1p-24F : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

inline float lowest_finite(DType dtype) {
  if (dtype == DType::f32) return std::numeric_limits<float>::lowest();
  return from_bits(dtype, dtype == DType::f16 ? 0xFBFF : 0xFF7F);
}

/// An array as f32, f16, bf16 or bool, in the same layout.
class TypedCopy {
 public:
  TypedCopy(HostArray<float>& array, DType dtype) : array_(array), dtype_(dtype) {
    if (dtype == DType::f32) return;
    for (const float value : array.memory()) {
      if (dtype == DType::boolean) {
        bytes_.push_back(value != 0 ? 1 : 0);
      } else {
        halves_.push_back(to_bits(dtype, value));
      }
    }
  }

  Tensor tensor() {
    const Tensor original = array_.tensor();
    if (dtype_ == DType::f32) return original;
    const auto origin = static_cast<const float*>(original.data()) - array_.memory().data();
    void* const data = halves_.empty() ? static_cast<void*>(&bytes_[origin]) : &halves_[origin];
    return {data, dtype_, original.sizes(), original.strides()};
  }

  /// Of any type but bool.
  float at(const Index& index) {
    const float& original = array_.at(index);
    if (dtype_ == DType::f32) return original;
    return from_bits(dtype_, halves_[&original - array_.memory().data()]);
  }

 private:
  HostArray<float>& array_;
  DType dtype_;
  std::vector<std::uint16_t> halves_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace hotplan::test
