#pragma once

#include "cpu/gemm/operands.hpp"

namespace hotplan::cpu::gemm {

/// Writes out = activation(alpha * sums + beta * c + bias), rounded once. `sums` is row-major, of
/// out's accumulator type, and may be out.
void finish(const Product& product, const Matrix& sums);

/// The same, shared among threads if it is big enough.
void finish_in_parallel(const Product& product, const Matrix& sums);

}  // namespace hotplan::cpu::gemm
