#pragma once

#include <cstdint>

namespace hotplan::impl {

/// SplitMix64. The standard distributions would give other values on another standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }
  /// Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(next() % (static_cast<std::uint64_t>(high - low) + 1));
  }
  /// From -1 up to 1.
  double signed_unit() { return (static_cast<double>(next() >> 11U) * 0x1p-52) - 1.0; }

 private:
  std::uint64_t state_;
};

}  // namespace hotplan::impl
