#pragma once

#include <cuda_runtime_api.h>

#include <bit>
#include <cstdint>

namespace hotplan::cuda {

/// Divides numbers below 2^31 by a multiplication and a shift.
struct Divisor {
  Divisor() = default;
  explicit Divisor(std::int64_t by)
      : value(static_cast<std::uint32_t>(by)),
        shift(std::bit_width(value - 1)),
        magic(static_cast<std::uint32_t>((((std::uint64_t{1} << shift) - value) << 32U) / value) +
              1) {}

  /// Leaves the quotient in `number`, and returns the remainder.
  __host__ __device__ int peel(std::uint32_t& number) const {
    const auto high = static_cast<std::uint32_t>((std::uint64_t{number} * magic) >> 32U);
    const std::uint32_t quotient = (high + number) >> shift;
    const std::uint32_t remainder = number - quotient * value;
    number = quotient;
    return static_cast<int>(remainder);
  }

  __host__ __device__ int quotient(std::uint32_t number) const {
    peel(number);
    return static_cast<int>(number);
  }

  std::uint32_t value;
  std::uint32_t shift;
  std::uint32_t magic;
};

}  // namespace hotplan::cuda
