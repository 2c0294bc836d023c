// The order in which tiles of rows are worked on.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/cuda/launch.cuh"
#include "cuda/attention/schedule.hpp"
#include "cuda/attention/split_model.hpp"

namespace hotplan::cuda::attention {

/// A tile of a head group's rows and of v's columns, with one split of the keys.
struct Job {
  Split split;
  int group;
  int first_row;
  int first_column;
};

struct TileShape {
  int rows;
  int columns;  ///< Each tile of v's columns computes the scores again.

  int tiles_of_group(const Arguments& args) const {
    return static_cast<int>(ceil_div(args.rows(), rows) * ceil_div(args.value_depth, columns));
  }
  int tiles_of_sequence(const Arguments& args) const {
    return static_cast<int>(args.groups) * tiles_of_group(args);
  }
};

/// Head groups are taken in sections, whose K and V stay in L2 meanwhile. In the last one the last
/// rows go first: under a causal mask they have the most keys, and the short ones then fill the
/// gaps at the end. The sections before it change direction, so that a tile is always much like the
/// next.
class TileOrder {
 public:
  TileOrder(const Arguments& args, const Schedule& schedule, TileShape shape, std::int64_t l2_bytes)
      : shape_(shape),
        tiles_(shape.tiles_of_group(args)),
        groups_(args.groups),
        column_tiles_(ceil_div(args.value_depth, shape.columns)),
        section_(section_size(args, schedule, l2_bytes)),
        section_tiles_(std::int64_t{section_.value} * tiles_) {}

  /// With `splits` over all sequences.
  __host__ __device__ int count(int splits) const { return splits * groups_.value * tiles_; }

  /// For a kernel of which `resident` blocks run at once, and whose blocks take one job each unless
  /// only the device knows how many there are.
  int grid(const Arguments& args, const Schedule& schedule, int resident) const {
    return schedule.splits != nullptr
               ? resident
               : count(static_cast<int>(args.batch) * schedule.uniform_splits);
  }

  __device__ Job job(std::uint32_t number, const Schedule& schedule, int splits) const {
    const std::uint32_t all_groups = splits * groups_.value;
    const std::uint32_t within = section_tiles_.peel(number);
    const std::uint32_t first_group = number * section_.value;
    const std::uint32_t width = min(section_.value, all_groups - first_group);
    const std::uint32_t step = width == section_.value ? section_.quotient(within) : within / width;
    const bool falling = (section_.quotient(all_groups - 1) - number) % 2 == 0;
    std::uint32_t split = first_group + within - step * width;
    std::uint32_t row_tile = falling ? tiles_ - 1 - step : step;
    const int group = groups_.peel(split);
    const int column_tile = column_tiles_.peel(row_tile);
    return {schedule.split(split), group, static_cast<int>(row_tile) * shape_.rows,
            column_tile * shape_.columns};
  }

 private:
  static std::int64_t section_size(const Arguments& args, const Schedule& schedule,
                                   std::int64_t l2_bytes) {
    // Where all rows see about as many keys, the schedule's order of the splits is the best.
    const bool diagonal = args.causal != HOTPLAN_CAUSAL_NONE || args.mask.row_stride != 0;
    if (!diagonal || longest_key_range(args) >= 4 * args.queries) return 1;
    const std::int64_t all_groups = args.batch * schedule.uniform_splits * args.groups;
    const std::int64_t group_bytes = ceil_div(args.keys, schedule.uniform_splits) *
                                     (args.depth + args.value_depth) *
                                     sdk::element_size(args.dtype);
    const std::int64_t most = std::max<std::int64_t>(l2_bytes / 2 / group_bytes, 1);
    return ceil_div(all_groups, ceil_div(all_groups, most));
  }

  TileShape shape_;
  int tiles_;
  Divisor groups_;
  Divisor column_tiles_;
  Divisor section_;
  Divisor section_tiles_;
};

}  // namespace hotplan::cuda::attention
