// The inner loops of the candidate `blocked`. They compute out's transpose, so that the weights of
// a linear layer are read as they lie, and only a is packed.
//
// A strip is a few columns of b, each contiguous along k. A panel is some rows of a, packed so that
// one word of all its rows lies side by side. A word is one f32 or f64, or two bf16.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/gemm/prefetcher.hpp"

namespace hotplan::cpu::gemm {

/// A panel's rows are padded to a multiple of this.
inline constexpr std::int64_t kTileRows = 16;
/// Depths are padded to a multiple of this, and a kernel prefetches once for so many terms.
inline constexpr std::int64_t kDepthStep = 32;

/// One call of a microkernel. Strides are in bytes.
struct StripProduct {
  const std::byte* strip;
  std::int64_t strip_stride;
  const std::byte* a;
  std::int64_t a_stride;
  std::int64_t rows;  ///< Of a.
  std::int64_t depth;
  std::byte* sums;
  std::int64_t sums_stride;
  bool adds;  ///< If not, what the sums held is not read.
};

struct Lookahead {
  void step() {
    of_b.step();
    of_rest.step();
  }

  Prefetcher of_b;     ///< The next strip.
  Prefetcher of_rest;  ///< The panels' next chunk of k, or after the last one out.
};

struct Microkernels {
  using Function = void (*)(const StripProduct&, Lookahead&);

  std::int32_t dtype;  ///< Of strips and panels.
  std::int64_t strip;  ///< Its columns.
  std::int64_t panel;  ///< Its most rows.
  std::int64_t depth;  ///< The most at which a copy of a strip stays in the first-level cache.
  std::int64_t most_rows_in_place;  ///< With more rows of a, copying a strip pays.
  /// `a` is a panel, and the sums have a row for each column of the strip.
  Function multiply_panel;
  /// `a` is up to `most_dot_rows` plain rows, and the sums have a row for each. It saves the
  /// padding of a panel.
  Function take_dots;
  std::int64_t most_dot_rows;
  /// The rows of a that one step of take_dots covers.
  std::int64_t dot_rows;
  bool uses_amx = false;
};

/// For operands that are widened to f32, or are f64.
template <class Real>
const Microkernels& wide_microkernels();

/// Only if has_bf16_instructions(). `rows` are those of the whole product.
const Microkernels& bf16_microkernels(std::int64_t rows);

}  // namespace hotplan::cpu::gemm
