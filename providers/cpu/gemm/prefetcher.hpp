// Brings what a kernel will need next into the second-level cache, a few lines in each of its
// steps.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "cpu/matrix.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::gemm {

class Prefetcher {
 public:
  Prefetcher() = default;
  /// Does nothing unless the rows or the columns are contiguous.
  Prefetcher(Matrix matrix, Shape shape, std::int64_t steps) {
    if (matrix.column_stride != 1) {
      matrix = matrix.transposed();
      shape = {shape.columns, shape.rows};
    }
    if (matrix.column_stride != 1) return;
    const std::int64_t bytes = sdk::element_size(matrix.dtype);
    run_ = reinterpret_cast<std::uintptr_t>(matrix.address());
    stride_ = matrix.row_stride * bytes;
    lines_in_run_ =
        ceil_div(shape.columns * bytes + static_cast<std::int64_t>(run_ % kLine), kLine);
    runs_ = shape.rows;
    lines_in_step_ = ceil_div(runs_ * lines_in_run_, std::max<std::int64_t>(steps, 1));
  }

  void step() {
    std::int64_t lines = lines_in_step_;
    while (lines > 0 && runs_ > 0) {
      const std::int64_t count = std::min(lines, lines_in_run_ - line_);
      const std::uintptr_t first = run_ + line_ * kLine;
      for (std::int64_t line = 0; line < count; ++line) {
        __builtin_prefetch(std::bit_cast<const void*>(first + line * kLine), 0, 2);
      }
      lines -= count;
      line_ += count;
      if (line_ < lines_in_run_) return;
      line_ = 0;
      run_ += stride_;
      --runs_;
    }
  }

 private:
  static constexpr std::int64_t kLine = 64;

  std::uintptr_t run_ = 0;
  std::int64_t stride_ = 0;
  std::int64_t lines_in_run_ = 0;
  std::int64_t runs_ = 0;
  std::int64_t line_ = 0;
  std::int64_t lines_in_step_ = 0;
};

}  // namespace hotplan::cpu::gemm
