#include "core/host_tensor.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace hotplan::impl {
namespace {

/// A 16-bit IEEE-style format.
struct HalfFormat {
  unsigned fraction_bits;
  int bias;

  unsigned infinity() const { return static_cast<unsigned>((2 * bias) + 1) << fraction_bits; }
};
constexpr HalfFormat kF16{10, 15};
constexpr HalfFormat kBf16{7, 127};
constexpr unsigned kSignBit = 0x8000;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
}

double decode(HalfFormat format, unsigned bits) {
  const unsigned magnitude = bits & ~kSignBit;
  const double sign = (bits & kSignBit) != 0 ? -1.0 : 1.0;
  if (magnitude > format.infinity()) return std::numeric_limits<double>::quiet_NaN();
  if (magnitude == format.infinity()) return sign * std::numeric_limits<double>::infinity();
  const unsigned field = std::max(magnitude >> format.fraction_bits, 1U);
  const unsigned steps = magnitude - ((field - 1) << format.fraction_bits);
  return sign * steps * power_of_two(static_cast<int>(field - format.fraction_bits) - format.bias);
}

std::uint16_t encode(HalfFormat format, double value) {
  const unsigned sign = std::signbit(value) ? kSignBit : 0;
  if (std::isnan(value)) return kSignBit - 1;
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  if (exponent > format.bias) return static_cast<std::uint16_t>(sign | format.infinity());
  const double steps = std::nearbyint(
      std::abs(value) * power_of_two(static_cast<int>(format.fraction_bits) - exponent));
  // The leading bit of `steps` carries into the exponent's field.
  const auto field = static_cast<unsigned>(exponent + format.bias - 1);
  return static_cast<std::uint16_t>(
      sign | ((field << format.fraction_bits) + static_cast<unsigned>(steps)));
}

template <class T>
void write(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

}  // namespace

double load_element(DType dtype, const std::byte* address) {
  switch (dtype) {
    case DType::f32:
      return read_as<float>(address);
    case DType::f16:
      return decode(kF16, read_as<std::uint16_t>(address));
    case DType::bf16:
      return decode(kBf16, read_as<std::uint16_t>(address));
    case DType::f64:
      return read_as<double>(address);
    case DType::i32:
      return read_as<std::int32_t>(address);
    default:
      return *address != std::byte{0} ? 1.0 : 0.0;
  }
}

void store_element(DType dtype, std::byte* address, double value) {
  switch (dtype) {
    case DType::f32:
      return write(address, static_cast<float>(value));
    case DType::f16:
      return write(address, encode(kF16, value));
    case DType::bf16:
      return write(address, encode(kBf16, value));
    case DType::f64:
      return write(address, value);
    case DType::i32:
      return write(address, static_cast<std::int32_t>(value));
    default:
      return write(address, value > 0);
  }
}

double epsilon(DType dtype) {
  switch (dtype) {
    case DType::f16:
      return 0x1p-10;
    case DType::bf16:
      return 0x1p-7;
    case DType::f64:
      return 0x1p-52;
    default:
      return 0x1p-23;
  }
}

double least_tolerance(DType dtype) {
  if (dtype == DType::f16) return 0x1p-24;
  return dtype == DType::f64 ? std::numeric_limits<double>::min()
                             : std::numeric_limits<float>::min();
}

}  // namespace hotplan::impl
