// The order in which tiles of rows are worked on.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/cuda/launch.cuh"
#include "cuda/attention/arguments.hpp"

namespace hotplan::cuda::attention {

struct RowTile {
  int batch;
  int team;
  int index;
};

/// Teams are taken in sections, whose K and V stay in L2 meanwhile. In the last one the last rows
/// go first: under a causal mask they have the most keys, and the short ones then fill the gaps at
/// the end. The sections before it change direction, so that a tile is always much like the next.
class TileOrder {
 public:
  TileOrder(const Arguments& args, int tile_rows, std::int64_t l2_bytes)
      : teams_(static_cast<int>(args.teams)),
        all_teams_(static_cast<int>(args.batch * args.teams)),
        tiles_(static_cast<int>(ceil_div(args.rows(), tile_rows))) {
    const std::int64_t team_bytes = args.keys * (args.depth + args.value_depth) * 2;
    const std::int64_t most = std::max<std::int64_t>(l2_bytes / 2 / team_bytes, 1);
    section_ = static_cast<int>(ceil_div(all_teams_, ceil_div(all_teams_, most)));
    sections_ = static_cast<int>(ceil_div(all_teams_, section_));
  }

  __host__ __device__ int count() const { return all_teams_ * tiles_; }

  __device__ RowTile operator[](int number) const {
    const int section = number / (section_ * tiles_);
    const int first_team = section * section_;
    const int within = number - first_team * tiles_;
    const int width = min(section_, all_teams_ - first_team);
    const int team = first_team + within % width;
    const bool falling = (sections_ - section) % 2 == 1;
    return {team / teams_, team % teams_, falling ? tiles_ - 1 - within / width : within / width};
  }

 private:
  int teams_;
  int all_teams_;
  int tiles_;
  int section_;
  int sections_;
};

}  // namespace hotplan::cuda::attention
