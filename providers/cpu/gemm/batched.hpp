#pragma once

#include "cpu/gemm/operands.hpp"

namespace hotplan::cpu::gemm {

/// The kernel of the candidate `batched`. k is at least 1.
void multiply_in_panels(const Batch& batch);

/// Whether it is the faster one for a product that the BLAS takes too.
bool panels_beat_blas(Shape out);

}  // namespace hotplan::cpu::gemm
