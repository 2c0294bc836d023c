// The slots of scan, an op that only the tests have:
//   uncapped = mode(x + x2 + ... + x13), out = min(uncapped, cap), offsets[i] = out[0] + ... +
//   out[i - 1]
// It poses as an op of 1.0 that has since gained operands, a type, a value, a scalar and an option.
#pragma once

#include <array>
#include <cstdint>

namespace hotplan::test::scan {

inline constexpr std::int32_t kOp = 200;

// Operands. offsets is f64, and has one element more than the others.
inline constexpr int kX = 0;
inline constexpr int kX2 = 1;
inline constexpr int kOut = 2;
inline constexpr int kOffsets = 3;
inline constexpr int kUncapped = 15;
inline constexpr std::array kTerms{kX, kX2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};

// Options. A provider may ignore `hint`.
inline constexpr int kMode = 0;
inline constexpr int kHint = 1;
inline constexpr int kCapped = 2;
inline constexpr int kNegated = 1;
inline constexpr int kAbsolute = 2;

// Scalars
inline constexpr int kCap = 0;

}  // namespace hotplan::test::scan
