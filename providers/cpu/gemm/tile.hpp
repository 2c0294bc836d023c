// Register-blocked kernels that read a and b where they lie. Each adds a @ b to `sums`, a dense
// row-major block of `shape`, where Real is the accumulator of a's and b's type.
#pragma once

#include <cstdint>

#include "cpu/matrix.hpp"

namespace hotplan::cpu::gemm {

/// Adds up multiples of b's rows, which must be contiguous.
template <class Real>
void add_scaled_rows(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth, Real* sums);

/// Takes dot products of a's rows and b's columns, which must both be contiguous.
template <class Real>
void add_dot_products(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth,
                      Real* sums);

}  // namespace hotplan::cpu::gemm
