// Operands as the GPU's bulk copies see them.
#pragma once

#include <cuda.h>
#include <hotplan/sdk/problem.hpp>

namespace hotplan::cuda::attention::hopper {

/// Whether q, k, v and out all have strides that a map can hold.
bool has_tensor_maps(const sdk::Problem& problem);

/// Over columns, heads, positions and batches. A box has 64 columns of `rows` rows: `heads` heads
/// at each position. A dimension that is broadcast has only its index 0.
CUtensorMap tensor_map(const hotplan_layout& layout, void* data, int heads, int rows);

}  // namespace hotplan::cuda::attention::hopper
