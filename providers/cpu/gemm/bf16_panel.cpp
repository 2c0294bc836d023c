#include "cpu/gemm/bf16_panel.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "cpu/elements.hpp"
#include "cpu/simd.hpp"
#include "cpu/threads.hpp"
#include "cpu/transpose.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr int kLanes = 16;
/// An AMX tile has 16 rows of 64 bytes.
constexpr int kTileRows = 16;
constexpr int kTileDepth = 32;

/// Row-major, with zeros up to the `padded` shape.
void copy_padded(const Matrix& from, Shape shape, Shape padded, BFloat16* to) {
  const auto* const source = from.data<BFloat16>();
  if (shape.rows != padded.rows || shape.columns != padded.columns) {
    std::fill_n(to, padded.rows * padded.columns, BFloat16{});
  }
  if (from.row_stride == 1 && from.column_stride != 1) {
    return transpose([&](int column) { return source + column * from.column_stride; },
                     static_cast<int>(shape.columns), static_cast<int>(shape.rows), to,
                     static_cast<int>(padded.columns));
  }
  for (std::int64_t row = 0; row < shape.rows; ++row, to += padded.columns) {
    const BFloat16* const start = source + row * from.row_stride;
    std::int64_t column = 0;
    for (; from.column_stride == 1 && column + kTileDepth <= shape.columns; column += kTileDepth) {
      std::memcpy(to + column, start + column, kTileDepth * sizeof *to);
    }
    for (; column < shape.columns; ++column) to[column] = start[column * from.column_stride];
  }
}

/// Dense operands of one multiplication. b and the sums have `width` columns.
struct Block {
  const BFloat16* a;
  std::int64_t a_stride;
  const float* b;
  float* sums;
  std::int64_t width;
  int rows;
  int depth;
  bool adds;
  BFloat16* out = nullptr;  ///< If there is one, it gets the rounded sums.
  std::int64_t out_stride = 0;
};

/// The rows are too short and too far apart for the CPU to guess them. The address may lie outside
/// the matrix.
void prefetch(const BFloat16* matrix, std::int64_t offset) {
  const auto address = reinterpret_cast<std::uintptr_t>(matrix) + offset * sizeof *matrix;
  __builtin_prefetch(std::bit_cast<const void*>(address));
}

void prefetch_out(const Block& block, std::int64_t first_row, int count) {
  for (std::int64_t row = first_row; block.out != nullptr && row < first_row + count; ++row) {
    for (std::int64_t column = 0; column < block.width; column += kTileDepth) {
      prefetch(block.out, row * block.out_stride + column);
    }
  }
}

template <int Vectors>
[[HOTPLAN_AVX512_BF16, gnu::always_inline]] inline void store_rounded(const __m512* sums,
                                                                      BFloat16* to) {
#pragma GCC unroll 2
  for (std::int64_t at = 0; at + 1 < Vectors; at += 2) {
    const __m512bh both = _mm512_cvtne2ps_pbh(sums[at + 1], sums[at]);
    std::memcpy(to + at * kLanes, &both, sizeof both);
  }
  if constexpr (Vectors % 2 != 0) {
    const __m256bh last = _mm512_cvtneps_pbh(sums[Vectors - 1]);
    std::memcpy(to + std::int64_t{Vectors - 1} * kLanes, &last, sizeof last);
  }
}

template <int Rows, int Vectors>
[[HOTPLAN_AVX512_BF16]] void multiply_in_registers(const Block& block, int first_row) {
  constexpr std::int64_t kWidth = std::int64_t{Vectors} * kLanes;
  const BFloat16* const a = block.a + first_row * block.a_stride;
  float* const target = block.sums + first_row * kWidth;
  __m512 sums[Rows * Vectors];
#pragma GCC unroll 24
  for (std::int64_t at = 0; at < Rows * Vectors; ++at) {
    sums[at] = block.adds ? _mm512_loadu_ps(target + at * kLanes) : _mm512_setzero_ps();
  }
  for (std::int64_t pair = 0; 2 * pair < block.depth; ++pair) {
    // The next rows of a, a little in each step.
    prefetch(a, (Rows + (pair & 7)) * block.a_stride + 2 * pair);
#pragma GCC unroll 6
    for (std::int64_t row = 0; row < Rows; ++row) {
      std::int32_t factors = 0;
      std::memcpy(&factors, a + row * block.a_stride + 2 * pair, sizeof factors);
#pragma GCC unroll 4
      for (std::int64_t at = 0; at < Vectors; ++at) {
        sums[row * Vectors + at] = _mm512_dpbf16_ps(
            sums[row * Vectors + at], __builtin_bit_cast(__m512bh, _mm512_set1_epi32(factors)),
            __builtin_bit_cast(__m512bh, _mm512_load_si512(block.b + pair * kWidth + at * kLanes)));
      }
    }
  }
  if (block.out != nullptr) {
#pragma GCC unroll 6
    for (std::int64_t row = 0; row < Rows; ++row) {
      store_rounded<Vectors>(sums + row * Vectors,
                             block.out + (first_row + row) * block.out_stride);
    }
    return;
  }
#pragma GCC unroll 24
  for (std::int64_t at = 0; at < Rows * Vectors; ++at)
    _mm512_storeu_ps(target + at * kLanes, sums[at]);
}

template <int Vectors>
void multiply_with_avx512(const Block& block) {
  int row = 0;
  for (; row + 6 <= block.rows; row += 6) {
    prefetch_out(block, row + 6, 6);
    multiply_in_registers<6, Vectors>(block, row);
  }
  for (; row < block.rows; row += 2) multiply_in_registers<2, Vectors>(block, row);
}

// The intrinsics take a tile's number as a literal. Tiles 0 to 3 hold sums, 4 holds a, and 5 to 7
// b.
#define HOTPLAN_FOR_EACH_TILE(step) \
  step(0, 5);                       \
  if (Vectors > 1) step(1, 6);      \
  if (Vectors > 2) step(2, 7);      \
  if (Vectors > 3) step(3, 5)

template <int Vectors>
[[HOTPLAN_AMX]] void multiply_with_amx(const Block& block) {
  constexpr std::int64_t kWidth = std::int64_t{Vectors} * kLanes;
  constexpr std::int64_t kRowBytes = kWidth * sizeof(float);
  // GCC's intrinsics do not say that they touch memory.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  for (std::int64_t row = 0; row < block.rows; row += kTileRows) {
    float* const sums = block.sums + row * kWidth;
    prefetch_out(block, row, kTileRows);
#define HOTPLAN_LOAD(own, other) _tile_loadd(own, sums + std::int64_t{own} * kLanes, kRowBytes)
#define HOTPLAN_ZERO(own, other) _tile_zero(own)
#define HOTPLAN_ADD(own, other)                                    \
  do {                                                             \
    _tile_loadd(other, b + std::int64_t{own} * kLanes, kRowBytes); \
    _tile_dpbf16ps(own, 4, other);                                 \
  } while (false)
#define HOTPLAN_STORE(own, other) _tile_stored(own, sums + std::int64_t{own} * kLanes, kRowBytes)
    if (block.adds) {
      HOTPLAN_FOR_EACH_TILE(HOTPLAN_LOAD);
    } else {
      HOTPLAN_FOR_EACH_TILE(HOTPLAN_ZERO);
    }
    for (std::int64_t step = 0; step < block.depth; step += kTileDepth) {
      for (std::int64_t next = row + kTileRows; next < row + 2 * kTileRows; ++next) {
        prefetch(block.a, next * block.a_stride + step);
      }
      const float* const b = block.b + step / 2 * kWidth;
      _tile_loadd(4, block.a + row * block.a_stride + step, block.a_stride * sizeof(BFloat16));
      HOTPLAN_FOR_EACH_TILE(HOTPLAN_ADD);
    }
    HOTPLAN_FOR_EACH_TILE(HOTPLAN_STORE);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  for (std::int64_t row = 0; block.out != nullptr && row < block.rows; ++row) {
    store_rounded<Vectors>(reinterpret_cast<const __m512*>(block.sums + row * kWidth),
                           block.out + row * block.out_stride);
  }
}

}  // namespace

void Bf16Panel::pack(const Matrix& b, Shape shape, float* storage) {
  depth_ = static_cast<int>(shape.rows);
  padded_depth_ = static_cast<int>(round_up(shape.rows, has_amx() ? kTileDepth : 2));
  width_ = static_cast<int>(round_up(shape.columns, kLanes));
  pairs_ = storage;
  vectorized([&](auto /*bytes*/) {
    const std::int64_t width = width_;
    for (int first = 0; first < padded_depth_; first += kTileDepth) {
      alignas(64) BFloat16 rows[kTileDepth * kColumns];
      const int count = std::min(kTileDepth, padded_depth_ - first);
      copy_padded(b.from(first, 0), {std::min(count, depth_ - first), shape.columns},
                  {count, width}, rows);
      for (int row = 0; row < count; row += 2) {
        float* const pairs = pairs_ + (first + row) / 2 * width;
        const BFloat16* const upper = rows + row * width;
        for (std::int64_t column = 0; column < width; column += kLanes) {
          const auto widened = [&](const BFloat16* from) {
            return __builtin_bit_cast(Vector<std::uint32_t, kLanes>,
                                      load_vector<kLanes>(from + column));
          };
          const auto both = (widened(upper) >> 16U) | widened(upper + width);
          std::memcpy(pairs + column, &both, sizeof both);
        }
      }
    }
  });
}

void Bf16Panel::multiply(const Matrix& a, int rows, bool adds, float* sums,
                         const Matrix* out) const {
  static constexpr std::array kWithAmx{multiply_with_amx<1>, multiply_with_amx<2>,
                                       multiply_with_amx<3>, multiply_with_amx<4>};
  static constexpr std::array kWithAvx512{multiply_with_avx512<1>, multiply_with_avx512<2>,
                                          multiply_with_avx512<3>, multiply_with_avx512<4>};
  const int padded_rows = static_cast<int>(round_up(rows, has_amx() ? kTileRows : 2));
  Block block{a.data<BFloat16>(), a.row_stride,  pairs_, sums, width_,
              padded_rows,        padded_depth_, adds};
  if (out != nullptr && out->dtype == HOTPLAN_DTYPE_BF16 && out->column_stride == 1 &&
      padded_rows == rows) {
    block.out = out->data<BFloat16>();
    block.out_stride = out->row_stride;
  }
  alignas(64) BFloat16 copy[kRows * kDepth];
  if (a.column_stride != 1 || padded_rows != rows || padded_depth_ != depth_) {
    vectorized([&](auto /*bytes*/) {
      copy_padded(a, {rows, depth_}, {padded_rows, padded_depth_}, copy);
    });
    block.a = copy;
    block.a_stride = padded_depth_;
  }
  (has_amx() ? kWithAmx : kWithAvx512)[(width_ / kLanes) - 1](block);
  if (out != nullptr && block.out == nullptr) store_block(sums, {rows, width_}, *out);
}

}  // namespace hotplan::cpu::gemm
#endif
