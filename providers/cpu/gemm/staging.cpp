#include "cpu/gemm/staging.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "cpu/elements.hpp"
#include "cpu/simd.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr std::int64_t kSide = 16;

/// Turns a square of vectors. Each round interleaves the first half of them with the second.
template <class Words, std::size_t... Lanes>
void transpose_square(const std::byte* from, std::int64_t from_stride, std::byte* to,
                      std::int64_t to_stride, std::index_sequence<Lanes...> /*lanes*/) {
  constexpr std::int64_t kCount = sizeof...(Lanes);
  constexpr std::size_t kHalf = kCount / 2;
  constexpr int kRounds = std::countr_zero(sizeof...(Lanes));
  Words rows[kCount];
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < kCount; ++i) {
    Words row;
    std::memcpy(&row, from + i * from_stride, sizeof row);
    rows[i] = row;
  }
#pragma GCC unroll 4
  for (int round = 0; round < kRounds; ++round) {
    Words next[kCount];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kHalf; ++i) {
      next[2 * i] =
          __builtin_shufflevector(rows[i], rows[kHalf + i], (Lanes / 2 + Lanes % 2 * kCount)...);
      next[2 * i + 1] = __builtin_shufflevector(rows[i], rows[kHalf + i],
                                                (kHalf + Lanes / 2 + Lanes % 2 * kCount)...);
    }
#pragma GCC unroll 16
    for (std::int64_t i = 0; i < kCount; ++i) rows[i] = next[i];
  }
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < kCount; ++i) {
    const Words row = rows[i];
    std::memcpy(to + i * to_stride, &row, sizeof row);
  }
}

template <class Word>
void transpose_as(const std::byte* from, std::int64_t from_stride, Shape shape, std::byte* to,
                  std::int64_t to_stride) {
  vectorized([=]<int Bytes>(VectorBytes<Bytes> /*bytes*/) {
    constexpr std::int64_t kLanes = Bytes / sizeof(Word);
    for (std::int64_t row = 0; row < shape.rows; row += kLanes) {
      for (std::int64_t column = 0; column < shape.columns; column += kLanes) {
        transpose_square<Vector<Word, kLanes>>(from + row * from_stride + column * sizeof(Word),
                                               from_stride,
                                               to + column * to_stride + row * sizeof(Word),
                                               to_stride, std::make_index_sequence<kLanes>());
      }
    }
  });
}

template <class T>
BFloat16 exactly_bf16(T element) {
  return static_cast<BFloat16>(std::bit_cast<std::uint32_t>(widen(element)) >> 16U);
}

#ifdef __x86_64__
/// Looks both bytes of each result up in tables of the 128 magnitudes. Returns the columns done.
[[gnu::target("avx512f,avx512bw,avx512vbmi")]] std::int64_t widen_by_table(const Matrix& from,
                                                                           Shape shape,
                                                                           const Matrix& to) {
  constexpr std::int64_t kBytes = 64;
  struct Tables {
    std::array<std::uint8_t, 2 * kBytes> low;
    std::array<std::uint8_t, 2 * kBytes> high;
  };
  static const Tables tables = [] {
    Tables made{};
    for (std::size_t code = 0; code < made.low.size(); ++code) {
      const auto bits = static_cast<unsigned>(exactly_bf16(static_cast<Float8>(code)));
      made.low[code] = static_cast<std::uint8_t>(bits);
      made.high[code] = static_cast<std::uint8_t>(bits >> 8U);
    }
    return made;
  }();
  const __m512i low[] = {_mm512_loadu_si512(tables.low.data()),
                         _mm512_loadu_si512(&tables.low[kBytes])};
  const __m512i high[] = {_mm512_loadu_si512(tables.high.data()),
                          _mm512_loadu_si512(&tables.high[kBytes])};
  const std::int64_t whole = shape.columns / kBytes * kBytes;
  for (std::int64_t row = 0; row < shape.rows; ++row) {
    const Float8* const source = from.from(row, 0).data<Float8>();
    BFloat16* const target = to.from(row, 0).data<BFloat16>();
    for (std::int64_t at = 0; at < whole; at += kBytes) {
      const __m512i loaded = _mm512_loadu_si512(source + at);
      // Unpacking stays within 16 bytes, so each 16 get eight codes of either half.
      const __m512i codes = __builtin_shufflevector(loaded, loaded, 0, 4, 1, 5, 2, 6, 3, 7);
      const __m512i lows = _mm512_permutex2var_epi8(low[0], codes, low[1]);
      const __m512i highs =
          _mm512_permutex2var_epi8(high[0], codes, high[1]) | (codes & _mm512_set1_epi8(-128));
      _mm512_storeu_si512(target + at, _mm512_unpacklo_epi8(lows, highs));
      _mm512_storeu_si512(target + at + kBytes / 2, _mm512_unpackhi_epi8(lows, highs));
    }
  }
  return whole;
}
#endif

template <class T>
void copy_as_bf16(const Matrix& from, Shape shape, const Matrix& to) {
  std::int64_t first = 0;
#ifdef __x86_64__
  if (std::is_same_v<T, Float8> && from.column_stride == 1 &&
      __builtin_cpu_supports("avx512vbmi")) {
    first = widen_by_table(from, shape, to);
  }
#endif
  if (first == shape.columns) return;
  vectorized([=](auto /*bytes*/) {
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      const T* const source = from.from(row, 0).data<T>();
      BFloat16* const target = to.from(row, 0).data<BFloat16>();
      if (from.column_stride == 1) {
#pragma omp simd
        for (std::int64_t i = first; i < shape.columns; ++i) target[i] = exactly_bf16(source[i]);
      } else {
        for (std::int64_t i = 0; i < shape.columns; ++i) {
          target[i] = exactly_bf16(source[i * from.column_stride]);
        }
      }
    }
  });
}

void copy_along_rows(const Matrix& from, Shape shape, const Matrix& to) {
  if (from.dtype == to.dtype && from.column_stride == 1) {
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      std::memcpy(to.from(row, 0).address(), from.from(row, 0).address(),
                  shape.columns * sdk::element_size(to.dtype));
    }
  } else if (to.dtype == HOTPLAN_DTYPE_BF16) {
    sdk::visit_type<BFloat16, Float8>(
        from.dtype, [&]<class T>(T /*type*/) { copy_as_bf16<T>(from, shape, to); });
  } else {
    with_accumulator_type(to.dtype, [&]<class Real>(Real /*type*/) {
      for (std::int64_t row = 0; row < shape.rows; ++row) {
        load_block(from.from(row, 0), {1, shape.columns}, to.from(row, 0).data<Real>());
      }
    });
  }
}

/// Makes words of each two rows of 32 elements, in place.
void interleave_rows(std::byte* rows, std::int64_t count) {
  vectorized([=](auto /*bytes*/) {
    constexpr std::int64_t kLength = 2 * kSide;
    for (std::int64_t pair = 0; 2 * pair < count; ++pair) {
      std::uint16_t halves[2 * kLength];
      std::uint32_t words[kLength];
      std::memcpy(halves, rows + pair * sizeof words, sizeof halves);
#pragma omp simd
      for (std::int64_t i = 0; i < kLength; ++i) {
        words[i] = halves[i] | (std::uint32_t{halves[kLength + i]} << 16U);
      }
      std::memcpy(rows + pair * sizeof words, words, sizeof words);
    }
  });
}

/// For a `from` with contiguous columns, in squares of 32 that are converted first and then turned.
/// Returns the shape that it has covered.
Shape copy_along_columns(const Matrix& from, Shape shape, const Matrix& to) {
  constexpr std::int64_t kSquare = 2 * kSide;
  const Shape whole{shape.rows / kSide * kSide, shape.columns / kSquare * kSquare};
  const int bytes = sdk::element_size(to.dtype);
  const int word_bytes = std::max(bytes, 4);
  alignas(64) std::byte square[kSquare * kSquare * sizeof(double)] = {};
  for (std::int64_t row = 0; row < whole.rows; row += kSquare) {
    const std::int64_t rows = std::min(kSquare, whole.rows - row);
    for (std::int64_t column = 0; column < whole.columns; column += kSquare) {
      copy_along_rows(from.from(row, column).transposed(), {kSquare, rows},
                      {square, 0, kSquare, 1, to.dtype});
      if (bytes < word_bytes) interleave_rows(square, kSquare);
      transpose_words(word_bytes, square, kSquare * word_bytes,
                      {kSquare * bytes / word_bytes, rows}, to.from(row, column).address(),
                      to.row_stride * bytes);
    }
  }
  return whole;
}

}  // namespace

void copy_rows(const Matrix& from, Shape shape, Shape padded, const Matrix& to) {
  if (from.row_stride == 1 && from.column_stride != 1) {
    const Shape done = copy_along_columns(from, shape, to);
    copy_along_rows(from.from(0, done.columns), {done.rows, shape.columns - done.columns},
                    to.from(0, done.columns));
    copy_along_rows(from.from(done.rows, 0), {shape.rows - done.rows, shape.columns},
                    to.from(done.rows, 0));
  } else {
    copy_along_rows(from, shape, to);
  }
  for (std::int64_t row = 0; row < padded.rows; ++row) {
    const std::int64_t first = row < shape.rows ? shape.columns : 0;
    if (first == padded.columns) continue;
    std::memset(to.from(row, first).address(), 0,
                (padded.columns - first) * sdk::element_size(to.dtype));
  }
}

void transpose_words(int word_bytes, const std::byte* from, std::int64_t from_stride, Shape shape,
                     std::byte* to, std::int64_t to_stride) {
  const auto turn = word_bytes == 4 ? transpose_as<std::uint32_t> : transpose_as<std::uint64_t>;
  turn(from, from_stride, shape, to, to_stride);
}

}  // namespace hotplan::cpu::gemm
