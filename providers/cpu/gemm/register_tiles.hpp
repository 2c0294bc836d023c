// The microkernels for vector registers. `Arithmetic` has the types Word and Real, kTerms for the
// terms in a word, and multiply_add(sums, words, other), where `other` is one word or a vector.
#pragma once

#include <cstring>
#include <utility>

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
#pragma GCC unroll 2
      for (const std::byte* const end = strip + kStepBytes; strip != end; strip += sizeof(Word)) {
        Words across[Vectors];
#pragma GCC unroll 3
        for (std::int64_t j = 0; j < Vectors; ++j) load(across[j], panel + j * Bytes);
        panel += p.a_stride;
#pragma GCC unroll 8
        for (std::int64_t i = 0; i < kColumns; ++i) {
          Word word;
          load(word, strip + i * p.strip_stride);
#pragma GCC unroll 3
          for (std::int64_t j = 0; j < Vectors; ++j) {
            Arithmetic::multiply_add(sums[i][j], across[j], word);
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
      std::byte* const target = p.sums + (row + i) * p.sums_stride + column * sizeof(Real);
      Sums partial[kColumns];
#pragma GCC unroll 8
      for (std::int64_t j = 0; j < kColumns; ++j) partial[j] = sums[i][j];
      add_up_lanes<kColumns * kLanes>(partial, std::make_index_sequence<kLanes>());
      Vector<Real, kColumns> totals;
      Vector<Real, kColumns> before{};
      std::memcpy(&totals, partial, sizeof totals);
      if (p.adds) load(before, target);
      totals += before;
      std::memcpy(target, &totals, sizeof totals);
    }
  }

  /// The first `Parts` lanes of `partial` hold the parts of kColumns sums, each sum's side by side.
  /// Adds neighbours until each sum has one part.
  template <std::int64_t Parts, std::size_t... Lanes>
  static void add_up_lanes(Sums (&partial)[kColumns], std::index_sequence<Lanes...> lanes) {
    if constexpr (Parts > kColumns) {
      constexpr std::int64_t kVectors = ceil_div(Parts / 2, kLanes);
#pragma GCC unroll 4
      for (std::int64_t at = 0; at < kVectors; ++at) {
        const Sums first = partial[2 * at];
        const Sums second = partial[Parts > kLanes ? 2 * at + 1 : 0];
        partial[at] = __builtin_shufflevector(first, second, (2 * Lanes)...) +
                      __builtin_shufflevector(first, second, (2 * Lanes + 1)...);
      }
      add_up_lanes<Parts / 2>(partial, lanes);
    }
  }
};

}  // namespace hotplan::cpu::gemm
