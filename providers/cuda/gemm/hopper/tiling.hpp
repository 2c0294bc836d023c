// How the Hopper kernels cut up a problem. All of it is chosen at launch.
#pragma once

#include <cstdint>

#include "cuda/algorithm.hpp"
#include "cuda/gemm/arguments.hpp"

namespace hotplan::cuda::gemm::hopper {

inline constexpr int kMostClusterBlocks = 8;
inline constexpr int kMostSharedBytes = 227 * 1024;

/// What two blocks of a cluster load together, by multicast.
enum class Multicast : std::uint8_t { none, a, b };

struct Tiling {
  /// The large kernel is persistent, with two consumer warpgroups and a multiprocessor to itself.
  /// The small one has one warpgroup and one tile, and leaves room for the next launch to start.
  bool large = true;
  /// Of b, in a block's tile: 64 or 128 in the small kernel. In the large one the warpgroups take
  /// tiles of 128 in turn (ping-pong), or share one of 256 (cooperative).
  int columns = 128;
  int rows = 128;
  Multicast multicast = Multicast::none;
  /// Split-K: so many blocks of a cluster share a tile, and add up their sums in a fixed order.
  int splits = 1;
  int shared_bytes = kMostSharedBytes;  ///< The most to use.
  int band_rows = 2048;
  int prefetched_steps = 0;
  int promotion = 128;

  int blocks_across() const { return multicast == Multicast::a ? 2 : 1; }
  int blocks_down() const { return multicast == Multicast::b ? 2 : 1; }
  int cluster_blocks() const { return blocks_across() * blocks_down() * splits; }
};

/// Tiles come in heights that are multiples of this.
constexpr int row_granule(bool large, int b_bytes) {
  if (b_bytes == 1) return large ? 32 : 16;
  return large ? 8 : 16;
}

constexpr int most_rows(bool large, int b_bytes) {
  if (!large) return 64;
  return b_bytes == 1 ? 128 : 192;
}

Tiling choose_tiling(const Shape& shape, const Environment& environment);

}  // namespace hotplan::cuda::gemm::hopper
