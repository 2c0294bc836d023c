// Register-blocked kernels that read a and b where they lie. Each adds a @ b to `sums`, a dense
// row-major block of `shape`, where Real is the accumulator of a's and b's type.
#pragma once

#include <cstdint>
#include <span>

#include "cpu/matrix.hpp"

namespace hotplan::cpu::gemm {

using Addresses = std::span<const void* const>;

/// Adds up multiples of b's rows, which must be contiguous. Meanwhile it prefetches as many of
/// `wanted_next` as it has steps.
template <class Real>
void add_scaled_rows(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth, Real* sums,
                     Addresses wanted_next = {});

/// The same product, written to rows of `out` that lie `row_stride` apart.
template <class Real>
void store_scaled_rows(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth, Real* out,
                       std::int64_t row_stride);

/// Takes dot products of a's rows and b's columns, which must both be contiguous.
template <class Real>
void add_dot_products(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth,
                      Real* sums);

}  // namespace hotplan::cpu::gemm
