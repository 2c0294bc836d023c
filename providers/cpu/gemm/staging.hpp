// Copies of operands in the type and the order that the microkernels read.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/matrix.hpp"

namespace hotplan::cpu::gemm {

/// Converts `shape` elements of `from`, without loss, and fills `to` with zeros up to `padded`.
/// `to` has contiguous rows, and is bf16, f32 or f64.
void copy_rows(const Matrix& from, Shape shape, Shape padded, const Matrix& to);

/// Row i of `to` gets column i of `from`, in words of 4 or 8 bytes. Both sides of `shape`, which is
/// from's, are multiples of 16. Strides are in bytes.
void transpose_words(int word_bytes, const std::byte* from, std::int64_t from_stride, Shape shape,
                     std::byte* to, std::int64_t to_stride);

}  // namespace hotplan::cpu::gemm
