// The microkernels for vector registers. `Arithmetic` has the types Word and Real, kTerms for the
// terms in a word, and multiply_add(sums, words, words).
#pragma once

#include <cstring>

#include "cpu/gemm/microkernels.hpp"
#include "cpu/simd.hpp"

namespace hotplan::cpu::gemm {

inline constexpr std::int64_t kRegisterStrip = 8;
inline constexpr std::int64_t kRegisterPanel = 48;
inline constexpr std::int64_t kDotRows = 3;

template <class Arithmetic, int Bytes>
class RegisterTiles {
 public:
  static void multiply_panel(const StripProduct& product, Lookahead& lookahead) {
    Lookahead none;
    for (std::int64_t row = 0; row < product.rows; row += 3 * kLanes) {
      for (std::int64_t column = 0; column < kRegisterStrip; column += kColumns) {
        Lookahead& own = row == 0 && column == 0 ? lookahead : none;
        if (product.rows - row >= 3 * kLanes) {
          panel_tile<3>(product, row, column, own);
        } else if (product.rows - row == 2 * kLanes) {
          panel_tile<2>(product, row, column, own);
        } else {
          panel_tile<1>(product, row, column, own);
        }
      }
    }
  }

  static void take_dots(const StripProduct& product, Lookahead& lookahead) {
    Lookahead none;
    for (std::int64_t row = 0; row < product.rows; row += kDotRows) {
      for (std::int64_t column = 0; column < kRegisterStrip; column += kColumns) {
        Lookahead& own = column == 0 ? lookahead : none;
        if (product.rows - row >= 3) {
          dot_tile<3>(product, row, column, own);
        } else if (product.rows - row == 2) {
          dot_tile<2>(product, row, column, own);
        } else {
          dot_tile<1>(product, row, column, own);
        }
      }
    }
  }

 private:
  using Word = typename Arithmetic::Word;
  using Real = typename Arithmetic::Real;
  static constexpr std::int64_t kLanes = Bytes / sizeof(Real);
  using Words = Vector<Word, kLanes>;
  using Sums = Vector<Real, kLanes>;
  /// Only AVX-512 has the registers for 24 sums.
  static constexpr std::int64_t kColumns = Bytes == 64 ? 8 : 4;
  static constexpr std::int64_t kStepBytes = kDepthStep / Arithmetic::kTerms * sizeof(Word);

  template <class T>
  static void load(T& to, const std::byte* from) {
    std::memcpy(&to, from, sizeof to);
  }

  template <int Vectors>
  static void panel_tile(const StripProduct& product, std::int64_t row, std::int64_t column,
                         Lookahead& lookahead) {
    const StripProduct p = product;
    std::byte* const target = p.sums + column * p.sums_stride + row * sizeof(Real);
    Sums sums[kColumns][Vectors] = {};
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < kColumns; ++i) {
#pragma GCC unroll 3
      for (std::int64_t j = 0; j < Vectors; ++j) {
        if (p.adds) load(sums[i][j], target + i * p.sums_stride + j * Bytes);
      }
    }
    const std::byte* panel = p.a + row * sizeof(Word);
    const std::byte* strip = p.strip + column * p.strip_stride;
    for (std::int64_t term = 0; term < p.depth; term += kDepthStep) {
      lookahead.step();
#pragma GCC unroll 1
      for (const std::byte* const end = strip + kStepBytes; strip != end; strip += sizeof(Word)) {
        Words across[Vectors];
#pragma GCC unroll 3
        for (std::int64_t j = 0; j < Vectors; ++j) load(across[j], panel + j * Bytes);
        panel += p.a_stride;
#pragma GCC unroll 8
        for (std::int64_t i = 0; i < kColumns; ++i) {
          Word word;
          load(word, strip + i * p.strip_stride);
          const Words repeated = word - Words{};
#pragma GCC unroll 3
          for (std::int64_t j = 0; j < Vectors; ++j) {
            Arithmetic::multiply_add(sums[i][j], across[j], repeated);
          }
        }
      }
    }
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < kColumns; ++i) {
#pragma GCC unroll 3
      for (std::int64_t j = 0; j < Vectors; ++j) {
        const Sums total = sums[i][j];
        std::memcpy(target + i * p.sums_stride + j * Bytes, &total, sizeof total);
      }
    }
  }

  template <int Rows>
  static void dot_tile(const StripProduct& product, std::int64_t row, std::int64_t column,
                       Lookahead& lookahead) {
    const StripProduct p = product;
    const std::byte* const a = p.a + row * p.a_stride;
    const std::byte* const strip = p.strip + column * p.strip_stride;
    Sums sums[Rows][kColumns] = {};
    for (std::int64_t term = 0, at = 0; term < p.depth; term += kDepthStep) {
      lookahead.step();
#pragma GCC unroll 1
      for (const std::int64_t end = at + kStepBytes; at != end; at += Bytes) {
        Words left[Rows];
#pragma GCC unroll 3
        for (std::int64_t i = 0; i < Rows; ++i) load(left[i], a + i * p.a_stride + at);
#pragma GCC unroll 8
        for (std::int64_t j = 0; j < kColumns; ++j) {
          Words right;
          load(right, strip + j * p.strip_stride + at);
#pragma GCC unroll 3
          for (std::int64_t i = 0; i < Rows; ++i) {
            Arithmetic::multiply_add(sums[i][j], left[i], right);
          }
        }
      }
    }
#pragma GCC unroll 3
    for (std::int64_t i = 0; i < Rows; ++i) {
      Real* const target = reinterpret_cast<Real*>(p.sums + (row + i) * p.sums_stride) + column;
#pragma GCC unroll 8
      for (std::int64_t j = 0; j < kColumns; ++j) {
        target[j] = (p.adds ? target[j] : 0) + sum_of_lanes<kLanes, Real>(sums[i][j]);
      }
    }
  }
};

}  // namespace hotplan::cpu::gemm
