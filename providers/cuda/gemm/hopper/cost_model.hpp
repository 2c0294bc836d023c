// How long a Hopper kernel takes with a tiling.
#pragma once

#include "cuda/gemm/hopper/tiling.hpp"

namespace hotplan::cuda::gemm::hopper {

/// The small kernel's registers allow so many blocks on a multiprocessor.
inline constexpr int kMostResident = 3;

/// A cluster lies within one GPC, so some sizes leave multiprocessors idle.
int usable_multiprocessors(const Environment& environment, bool large, int cluster_blocks);

/// Of the busiest multiprocessor.
std::int64_t tiles_per_multiprocessor(const Shape& shape, const Environment& environment,
                                      const Tiling& tiling);

/// Only good for ranking the tilings of one shape.
double estimate_microseconds(const Shape& shape, const Environment& environment,
                             const Tiling& tiling);

}  // namespace hotplan::cuda::gemm::hopper
