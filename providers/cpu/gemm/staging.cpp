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

/// Returns the columns done.
[[gnu::target("avx2,f16c")]] std::int64_t widen_with_f16c(const Matrix& from, Shape shape,
                                                          const Matrix& to) {
  constexpr std::int64_t kLanes = 8;
  const std::int64_t whole = shape.columns / kLanes * kLanes;
  for (std::int64_t row = 0; row < shape.rows; ++row) {
    const Half* const source = from.from(row, 0).data<Half>();
    float* const target = to.from(row, 0).data<float>();
    for (std::int64_t at = 0; at < whole; at += kLanes) {
      _mm256_storeu_ps(
          target + at,
          _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source + at))));
    }
  }
  return whole;
}
#endif

/// Converts the first columns with instructions made for the types, and returns how many.
std::int64_t convert_natively([[maybe_unused]] const Matrix& from, [[maybe_unused]] Shape shape,
                              [[maybe_unused]] const Matrix& to) {
#ifdef __x86_64__
  if (from.column_stride != 1) return 0;
  // Every processor with AVX2 has F16C.
  if (from.dtype == HOTPLAN_DTYPE_F16 && instruction_set() != InstructionSet::baseline) {
    return widen_with_f16c(from, shape, to);
  }
  if (from.dtype == HOTPLAN_DTYPE_F8_E4M3 && to.dtype == HOTPLAN_DTYPE_BF16 &&
      __builtin_cpu_supports("avx512vbmi")) {
    return widen_by_table(from, shape, to);
  }
#endif
  return 0;
}

template <class T>
void copy_as_bf16(const Matrix& from, Shape shape, const Matrix& to) {
  vectorized([=](auto /*bytes*/) {
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      const T* const source = from.from(row, 0).data<T>();
      BFloat16* const target = to.from(row, 0).data<BFloat16>();
      if (from.column_stride == 1) {
#pragma omp simd
        for (std::int64_t i = 0; i < shape.columns; ++i) target[i] = exactly_bf16(source[i]);
      } else {
        for (std::int64_t i = 0; i < shape.columns; ++i) {
          target[i] = exactly_bf16(source[i * from.column_stride]);
        }
      }
    }
  });
}

void copy_along_rows(Matrix from, Shape shape, Matrix to) {
  const std::int64_t done = convert_natively(from, shape, to);
  if (done == shape.columns) return;
  from = from.from(0, done);
  to = to.from(0, done);
  shape.columns -= done;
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

/// Makes a row of words from each two of 32 rows of bf16.
void interleave_rows(const Matrix& from, std::int64_t columns, std::uint32_t* words) {
  vectorized([=](auto /*bytes*/) {
    for (std::int64_t pair = 0; pair < kSide; ++pair) {
      const BFloat16* const even = from.from(2 * pair, 0).data<BFloat16>();
      const BFloat16* const odd = even + from.row_stride;
#pragma omp simd
      for (std::int64_t i = 0; i < columns; ++i) {
        words[pair * columns + i] =
            static_cast<std::uint32_t>(even[i]) | (static_cast<std::uint32_t>(odd[i]) << 16U);
      }
    }
  });
}

/// For a `from` with contiguous columns, of which 32 at a time are converted and then turned.
/// Returns the shape that it has covered.
Shape copy_along_columns(const Matrix& from, Shape shape, const Matrix& to) {
  constexpr std::int64_t kColumns = 2 * kSide;
  constexpr std::int64_t kRows = 128;
  const Shape whole{std::min(shape.rows / kSide * kSide, kRows),
                    shape.columns / kColumns * kColumns};
  const int bytes = sdk::element_size(to.dtype);
  alignas(64) std::byte converted[kColumns * kRows * sizeof(float)];
  alignas(64) std::uint32_t words[kSide * kRows];
  for (std::int64_t column = 0; column < whole.columns; column += kColumns) {
    Matrix part = from.from(0, column).transposed();
    if (part.dtype != to.dtype) {
      const Matrix widened{converted, 0, kRows, 1, to.dtype};
      copy_along_rows(part, {kColumns, whole.rows}, widened);
      part = widened;
    }
    std::byte* const target = to.from(0, column).address();
    if (to.dtype == HOTPLAN_DTYPE_BF16) {
      interleave_rows(part, whole.rows, words);
      transpose_words(4, reinterpret_cast<const std::byte*>(words), 4 * whole.rows,
                      {kSide, whole.rows}, target, to.row_stride * bytes);
    } else {
      transpose_words(bytes, part.address(), part.row_stride * bytes, {kColumns, whole.rows},
                      target, to.row_stride * bytes);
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
