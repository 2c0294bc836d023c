// How the portable kernels cut up a problem. All of it is chosen at launch.
#pragma once

#include <array>
#include <cstdint>

#include "cuda/algorithm.hpp"
#include "cuda/gemm/arguments.hpp"

namespace hotplan::cuda::gemm::portable {

/// Of k, in a stage.
inline constexpr int kStepLength = 64;
inline constexpr std::uint64_t kMostWorkspaceBytes = std::uint64_t{8} << 20;

struct TileShape {
  int columns, rows, stages;
};

inline constexpr std::array<TileShape, 3> kTileShapes{{{64, 64, 4}, {64, 16, 5}, {128, 128, 3}}};

/// FP8 that is contiguous along n is read a byte at a time, and has only the first shape.
constexpr int tile_shapes_for(int b_bytes, bool b_along_k) {
  return b_bytes == 1 && !b_along_k ? 1 : static_cast<int>(kTileShapes.size());
}

struct Tiling {
  int shape;  ///< In kTileShapes.
  /// Split-K: so many blocks share a tile, and a second kernel adds their sums in a fixed order.
  int splits;
};

Tiling choose_tiling(const Shape& shape, const Environment& environment,
                     std::uint64_t workspace_bytes);

}  // namespace hotplan::cuda::gemm::portable
