#pragma once

#include "cpu/gemm/operands.hpp"

namespace hotplan::cpu::gemm {

/// Writes out = activation(alpha * sums + beta * c + bias), rounded once. `sums` is row-major, of
/// out's accumulator type, and may be out. A gated product's second half is in `upper_sums`.
void finish(const Product& product, const Matrix& sums, const Matrix& upper_sums = {});

/// For a product that is not gated: the same, shared among threads if it is big enough.
void finish_in_parallel(const Product& product, const Matrix& sums);

}  // namespace hotplan::cpu::gemm
