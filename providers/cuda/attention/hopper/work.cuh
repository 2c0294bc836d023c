// What the kernel is given, and which tiles of rows each block takes.
#pragma once

#include <cuda.h>

#include "cuda/attention/arguments.hpp"
#include "cuda/attention/tile_order.cuh"

namespace hotplan::cuda::attention::hopper {

struct Work {
  CUtensorMap q, k, v, out;
  Arguments args;  ///< Its team size is a power of two.
  int team_shift;
  TileOrder order;
};

/// Blocks stay, and are dealt the tiles back and forth. Since neighbours in the order take about as
/// long as each other, that evens out causal work without a shared counter.
class Deal {
 public:
  __device__ explicit Deal(const TileOrder& order) : order_(order) {}

  __device__ bool has(int round) const { return number(round) < order_.count(); }
  __device__ RowTile operator[](int round) const { return order_[number(round)]; }

 private:
  __device__ static int number(int round) {
    return round * gridDim.x + (round % 2 == 0 ? blockIdx.x : gridDim.x - 1 - blockIdx.x);
  }

  const TileOrder& order_;
};

/// The keys that a tile of rows goes through.
struct alignas(16) Sweep {
  int first_key;      ///< May be negative.
  int steps;          ///< At least 1.
  int past_diagonal;  ///< Of the tile's first row.
  int length;
};

}  // namespace hotplan::cuda::attention::hopper
