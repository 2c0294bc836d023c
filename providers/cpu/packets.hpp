// Neighbouring elements as two vectors of floats. In bf16 these are the even and the odd elements,
// which takes no shuffle in either direction.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "cpu/elements.hpp"
#include "cpu/simd.hpp"

namespace hotplan::cpu {

/// Arrays of floats that are read or written as packets have a multiple of this size.
inline constexpr std::int64_t kLargestPacket = 32;

template <class T, int Bytes>
struct Packets {
  using Element = T;
  static constexpr int kLanes = Bytes / sizeof(float);
  static constexpr std::int64_t kSize = 2 * kLanes;
  static constexpr bool kEvenAndOdd = std::is_same_v<T, BFloat16>;
  using Floats = Vector<float, kLanes>;
  using Words = Vector<std::uint32_t, kLanes>;
  static_assert(kLargestPacket % kSize == 0);

  struct Packet {
    Floats first;
    Floats second;
  };

  /// Takes elements, or floats in packet order.
  template <class Source>
  static Packet load(const Source* source) {
    if constexpr (std::is_same_v<Source, BFloat16>) {
      Words words;
      std::memcpy(&words, source, sizeof words);
      return {__builtin_bit_cast(Floats, words << 16),
              __builtin_bit_cast(Floats, words & 0xffff0000)};
    } else {
      return {load_vector<kLanes>(source), load_vector<kLanes>(source + kLanes)};
    }
  }

  static void store(float* target, Packet packet) {
    std::memcpy(target, &packet.first, sizeof(Floats));
    std::memcpy(target + kLanes, &packet.second, sizeof(Floats));
  }

  /// A NaN must have no payload in its low half, or rounding could carry it away. None has that was
  /// computed from bf16 elements and from floats that went through reorder().
  static void store(BFloat16* target, Packet packet) {
    const auto rounded = [](Floats values) {
      const auto bits = __builtin_bit_cast(Words, values);
      return bits + 0x7fff + ((bits >> 16) & 1);
    };
    const Words words = (rounded(packet.first) >> 16) | (rounded(packet.second) & 0xffff0000);
    std::memcpy(target, &words, sizeof words);
  }

  /// Where the value for element `index` lies among floats in packet order.
  static std::int64_t place_of(std::int64_t index) {
    if constexpr (!kEvenAndOdd) return index;
    const std::int64_t within = index & (kSize - 1);
    return index - within + (within & 1) * kLanes + (within >> 1);
  }

  /// `values` in packet order: themselves if they are in it, and else `buffer`, which may be them.
  static const float* reorder(const float* values, std::int64_t count, float* buffer) {
    if constexpr (!kEvenAndOdd) return values;
    const auto plain = [](float value) {
      return value == value ? value : std::numeric_limits<float>::quiet_NaN();
    };
    const auto reorder_packet = [&](std::int64_t at, std::int64_t size) {
      float packet[kSize]{};
      std::copy_n(values + at, size, packet);
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) {
        buffer[at + lane] = plain(packet[2 * lane]);
        buffer[at + kLanes + lane] = plain(packet[2 * lane + 1]);
      }
    };
    std::int64_t at = 0;
    for (; at + kSize <= count; at += kSize) reorder_packet(at, kSize);
    if (at < count) reorder_packet(at, count - at);
    return buffer;
  }
};

/// Calls `body(Packets<T, N>{})` as vectorized() would.
template <class T, class Body>
void with_packets(const Body& body) {
  vectorized([&](auto bytes) { body(Packets<T, decltype(bytes)::value>{}); });
}

}  // namespace hotplan::cpu
