#pragma once

#include <cstdint>

#include "cuda/copy/box.hpp"

namespace hotplan::cuda::copy {

/// Where a box starts in each tensor.
struct BoxPlace {
  __device__ BoxPlace(const BoxGrid& grid, std::uint32_t number) {
#pragma unroll 1
    for (int at = 0; at < grid.step_count; ++at) {
      const BoxGrid::Step& step = grid.steps[at];
      const int index = step.count.peel(number);
      x += index * step.x_stride;
      out += index * step.out_stride;
      if (step.cut >= 0 && index + 1U == step.count.value) cuts |= 1U << step.cut;
    }
  }

  std::int64_t x = 0;
  std::int64_t out = 0;
  unsigned cuts = 0;  ///< Those along which it is the last.
};

}  // namespace hotplan::cuda::copy
