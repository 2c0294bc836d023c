// The copy that runs every problem: each thread finds its own elements.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include "common/copy_indices.hpp"
#include "cuda/copy/conversion.cuh"

namespace hotplan::cuda::copy {

inline Conversion conversion_of(const sdk::Launch& launch) {
  return {launch.scalar(HOTPLAN_COPY_ALPHA), launch.problem().operand(copying::kX).dtype,
          launch.problem().operand(copying::kOut).dtype};
}

void load_general_kernels();
void launch_general(const sdk::Launch& launch, const copying::Indices& indices);

}  // namespace hotplan::cuda::copy
