// The copy that runs every problem: each thread finds its own elements.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include "common/copy_indices.hpp"
#include "cuda/copy/conversion.cuh"

namespace hotplan::cuda::copy {

inline Conversion conversion_of(const sdk::Launch& launch) {
  const std::int32_t from = launch.problem().operand(copying::kX).dtype;
  const std::int32_t to = launch.problem().operand(copying::kOut).dtype;
  // The kernels choose among these, and cannot refuse another.
  for (const std::int32_t dtype : {from, to}) {
    sdk::require_type<float, __half, __nv_bfloat16, double>(dtype);
  }
  return {launch.scalar(HOTPLAN_COPY_ALPHA), from, to};
}

void load_general_kernels();
void launch_general(const sdk::Launch& launch, const copying::Indices& indices);

}  // namespace hotplan::cuda::copy
