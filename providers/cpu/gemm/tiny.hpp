// Batches of matrices too small to fill a vector: each lane works on a product of its own.
#pragma once

#include "cpu/gemm/operands.hpp"

namespace hotplan::cpu::gemm {

bool is_tiny(const Batch& batch);
void multiply_tiny(const Batch& batch);

}  // namespace hotplan::cpu::gemm
