// Turns runs of elements into columns, four by four in registers.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cpu/elements.hpp"
#include "cpu/simd.hpp"

namespace hotplan::cpu {
namespace detail {

template <class To, class From>
auto four_from(const From* source) {
  if constexpr (std::is_same_v<To, From> && sizeof(From) == 2) {
    Vector<std::uint16_t, 4> bits;
    std::memcpy(&bits, source, sizeof bits);
    return bits;
  } else {
    return load_vector<4>(source);
  }
}

template <int... Lanes, class Four>
Four pick(Four one, Four other) {
  return __builtin_shufflevector(one, other, Lanes...);
}

template <class Four>
std::array<Four, 4> turned(Four a, Four b, Four c, Four d) {
  const Four low_ab = pick<0, 4, 1, 5>(a, b);
  const Four low_cd = pick<0, 4, 1, 5>(c, d);
  const Four high_ab = pick<2, 6, 3, 7>(a, b);
  const Four high_cd = pick<2, 6, 3, 7>(c, d);
  return {pick<0, 1, 4, 5>(low_ab, low_cd), pick<2, 3, 6, 7>(low_ab, low_cd),
          pick<0, 1, 4, 5>(high_ab, high_cd), pick<2, 3, 6, 7>(high_ab, high_cd)};
}

}  // namespace detail

/// Column i of `to` gets the `length` elements from `start(i)` on. To is their type, or its
/// accumulator.
template <class To, class Start>
void transpose(const Start& start, int count, int length, To* to, int row_stride) {
  const auto copy_one = [&](int column, int first) {
    const auto* const from = start(column);
    for (int at = first; at < length; ++at) {
      if constexpr (std::is_floating_point_v<To>) {
        to[at * row_stride + column] = widen(from[at]);
      } else {
        to[at * row_stride + column] = from[at];
      }
    }
  };
  const int whole = length / 4 * 4;
  int column = 0;
  for (; column + 4 <= count; column += 4) {
    const std::array from{start(column), start(column + 1), start(column + 2), start(column + 3)};
    for (int at = 0; at < whole; at += 4) {
      const auto four = [&](int run) { return detail::four_from<To>(from[run] + at); };
      const auto rows = detail::turned(four(0), four(1), four(2), four(3));
#pragma GCC unroll 4
      for (int row = 0; row < 4; ++row) {
        std::memcpy(to + (at + row) * row_stride + column, &rows[row], sizeof rows[row]);
      }
    }
    for (int run = 0; run < 4 && whole < length; ++run) copy_one(column + run, whole);
  }
  for (; column < count; ++column) copy_one(column, 0);
}

}  // namespace hotplan::cpu
