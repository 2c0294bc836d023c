// Multiplies bf16 as it is, with AMX or AVX512-BF16.
#pragma once

#include <cstdint>

#include "cpu/gemm/bf16_instructions.hpp"
#include "cpu/matrix.hpp"

#ifdef __x86_64__
namespace hotplan::cpu::gemm {

/// A part of b, with the elements of each two rows side by side, as those instructions want them.
class Bf16Panel {
 public:
  using Real = float;
  static constexpr int kRows = 48;
  static constexpr int kColumns = 64;
  static constexpr int kDepth = 256;

  /// The words of storage that a panel of this depth takes.
  static std::int64_t words(std::int64_t depth) { return (depth + 31) / 32 * 16 * kColumns; }

  /// While one lives, its thread may multiply.
  using Session = AmxSession;

  /// Of at most kDepth x kColumns. `storage` is aligned to 64 bytes.
  void pack(const Matrix& b, Shape shape, float* storage);

  /// The stride of the sums' rows.
  std::int64_t width() const { return width_; }
  /// Sets `sums` to the product of up to kRows rows of a with the panel, or adds that. There is
  /// room for kRows rows. With an `out` as wide as the panel, the result goes there instead.
  void multiply(const Matrix& a, int rows, bool adds, float* sums, const Matrix* out) const;

 private:
  int depth_;
  int padded_depth_;
  int width_;
  float* pairs_;  ///< Each word holds two elements.
};

}  // namespace hotplan::cpu::gemm
#endif
