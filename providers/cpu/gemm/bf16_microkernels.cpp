#include "cpu/gemm/bf16_instructions.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#include <atomic>
#include <limits>

#include "cpu/gemm/microkernels.hpp"
#include "cpu/gemm/register_tiles.hpp"

namespace hotplan::cpu::gemm {
namespace {

struct Pairs {
  using Word = std::uint32_t;
  using Real = float;
  static constexpr int kTerms = 2;

  [[HOTPLAN_AVX512_BF16]] static void multiply_add(Vector<float, 16>& sums,
                                                   const Vector<Word, 16>& left,
                                                   const Vector<Word, 16>& right) {
    sums = _mm512_dpbf16_ps(sums, __builtin_bit_cast(__m512bh, left),
                            __builtin_bit_cast(__m512bh, right));
  }
  [[HOTPLAN_AVX512_BF16]] static void multiply_add(Vector<float, 16>& sums,
                                                   const Vector<Word, 16>& left, Word right) {
    multiply_add(sums, left, right - Vector<Word, 16>{});
  }
};

[[HOTPLAN_AVX512_BF16, gnu::flatten]] void multiply_in_registers(const StripProduct& product,
                                                                 Lookahead& lookahead) {
  RegisterTiles<Pairs, 64>::multiply_panel(product, lookahead);
}

[[HOTPLAN_AVX512_BF16, gnu::flatten]] void take_dots(const StripProduct& product,
                                                     Lookahead& lookahead) {
  RegisterTiles<Pairs, 64>::take_dots(product, lookahead);
}

/// Tiles 0 to 3 hold sums, 4 and 5 the strip, and 6 and 7 the panel, which has two if it is `Wide`.
/// The panel passes the first-level cache by, so that the strip stays there.
template <bool Wide>
[[HOTPLAN_AMX]] void multiply_tiles(const StripProduct& product, Lookahead& lookahead) {
  constexpr std::int64_t kRowBytes = 64;
  const StripProduct p = product;
  std::byte* const lower_sums = p.sums + kTileRows * p.sums_stride;
  // GCC's intrinsics do not say that they touch memory.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (p.adds) {
    _tile_stream_loadd(0, p.sums, p.sums_stride);
    if (Wide) _tile_stream_loadd(1, p.sums + kRowBytes, p.sums_stride);
    _tile_stream_loadd(2, lower_sums, p.sums_stride);
    if (Wide) _tile_stream_loadd(3, lower_sums + kRowBytes, p.sums_stride);
  } else {
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
  }
  for (std::int64_t step = 0; step * kDepthStep < p.depth; ++step) {
    const std::byte* const strip = p.strip + step * kRowBytes;
    const std::byte* const panel = p.a + step * kTileRows * p.a_stride;
    _tile_loadd(4, strip, p.strip_stride);
    _tile_stream_loadd(6, panel, p.a_stride);
    _tile_dpbf16ps(0, 4, 6);
    if (Wide) _tile_stream_loadd(7, panel + kRowBytes, p.a_stride);
    if (Wide) _tile_dpbf16ps(1, 4, 7);
    _tile_loadd(5, strip + kTileRows * p.strip_stride, p.strip_stride);
    _tile_dpbf16ps(2, 5, 6);
    if (Wide) _tile_dpbf16ps(3, 5, 7);
    lookahead.step();
  }
  _tile_stored(0, p.sums, p.sums_stride);
  if (Wide) _tile_stored(1, p.sums + kRowBytes, p.sums_stride);
  _tile_stored(2, lower_sums, p.sums_stride);
  if (Wide) _tile_stored(3, lower_sums + kRowBytes, p.sums_stride);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

void multiply_with_amx(const StripProduct& product, Lookahead& lookahead) {
  (product.rows > kTileRows ? multiply_tiles<true> : multiply_tiles<false>)(product, lookahead);
}

constexpr Microkernels kAvx512{.dtype = HOTPLAN_DTYPE_BF16,
                               .strip = kRegisterStrip,
                               .panel = kRegisterPanel,
                               .depth = 1024,
                               .most_rows_in_place = std::numeric_limits<std::int64_t>::max(),
                               .multiply_panel = multiply_in_registers,
                               .take_dots = take_dots,
                               .most_dot_rows = 13,
                               .dot_rows = kDotRows};

constexpr Microkernels kAmx{.dtype = HOTPLAN_DTYPE_BF16,
                            .strip = 2 * kTileRows,
                            .panel = 2 * kTileRows,
                            .depth = 512,
                            .most_rows_in_place = 64,
                            .multiply_panel = multiply_with_amx,
                            .take_dots = nullptr,
                            .most_dot_rows = 0,
                            .dot_rows = 1,
                            .uses_amx = true};

}  // namespace

const Microkernels& bf16_microkernels(std::int64_t rows) {
  // One pass of dot products keeps up with the memory.
  return has_amx() && rows > kDotRows ? kAmx : kAvx512;
}

}  // namespace hotplan::cpu::gemm
#endif
