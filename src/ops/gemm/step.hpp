// A gemm as a step of a lowering.
#pragma once

#include <cstdint>

#include "core/lowering.hpp"

namespace hotplan::impl {

/// Matrices of rank 3.
struct GemmOperands {
  Placed a;
  Placed b;
  Placed out;
};

/// Whether a BLAS takes this batch of matrices as it lies.
bool is_blas_matrix(const Layout& layout);

/// Gives a batch of matrices tight strides, with rows that start at multiples of 16 bytes. One that
/// is shared by the batch stays so.
void pad_rows(Layout& layout, bool row_major);

/// An estimate for the vendor's GEMM.
double gemm_seconds(const rates::Rates& device, const GemmOperands& operands, bool tf32);

/// Adds a gemm, and its time to the estimate. Its alpha and beta are the first scalars of `whole`.
/// The caller may set more, and finishes the step with kGemmStepSizes.
Step& add_gemm(Lowering& lowering, const rates::Rates& device, const Problem& whole,
               const GemmOperands& operands, bool adds_to_out);

inline constexpr int kGemmStepSizes = 4;

}  // namespace hotplan::impl
