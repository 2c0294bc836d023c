// The tile scheduler: numbers the tiles of out so that those in work together share inputs in L2.
#pragma once

#include <algorithm>

#include "common/cuda/divisor.hpp"
#include "common/cuda/launch.cuh"
#include "cuda/gemm/group_cursor.cuh"

namespace hotplan::cuda::gemm {

struct Tile {
  int batch;  ///< Or the group. It is -1 for the rows of no group, which get zeros.
  int first_row;
  int rows;  ///< Those that exist.
  int first_column;

  __device__ bool blank() const { return batch < 0; }
};

/// A matrix or a group is cut into bands of rows. A band's tiles go down first and then across, and
/// every other band runs backwards, to begin with the columns of b that L2 still has.
class TileOrder {
 public:
  using Cursor = GroupCursor<int>;

  /// `rows` is a multiple of 8, and `columns` counts those of out.
  TileOrder(const Arguments& args, int rows, int columns, int band_rows)
      : starts_(args.starts),
        m_(static_cast<int>(args.shape.m)),
        batch_(static_cast<int>(args.shape.batch)),
        columns_(columns),
        across_(static_cast<int>(ceil_div(args.shape.n, columns))),
        rows_(rows) {
    const std::int64_t down = ceil_div(m_, rows);
    const std::int64_t most_band = std::max(band_rows / rows, 1);
    band_ = static_cast<int>(ceil_div(down, ceil_div(down, most_band)));
    band_tiles_ = Divisor(std::int64_t{band_} * across_);
    matrix_tiles_ = Divisor(down * across_);
    const std::int64_t ragged = std::min(batch_ + 1, m_);
    count_ = static_cast<int>(across_ * (args.shape.grouped ? down + ragged : down * batch_));
  }

  /// With groups there may be fewer.
  __host__ __device__ int count() const { return count_; }
  __device__ bool grouped() const { return starts_.data != nullptr; }

  /// Returns false past the last tile. A warp calls it together, with rising numbers.
  __device__ bool find(int number, Cursor& cursor, Tile& tile) const {
    if (number >= count_) return false;
    if (!grouped()) {
      std::uint32_t batch = number;
      const int within = matrix_tiles_.peel(batch);
      tile = place(within, {static_cast<int>(batch), 0, m_, 0}, rows_.value);
      return true;
    }
    RowGroup<int> group;
    const auto tiles_of = [&](int rows) { return tiles_down(rows) * across_; };
    if (!cursor.seek(starts_, batch_, m_, number, tiles_of, group)) return false;
    // Tiles of one height take equally long, and a kernel skips the rows that a tile lacks.
    const unsigned eights = 8 * tiles_down(group.rows);
    tile = place(number - group.first_tile, group, (group.rows + eights - 1) / eights * 8);
    return true;
  }

 private:
  __device__ int tiles_down(int rows) const { return rows_.quotient(rows + rows_.value - 1); }

  __device__ Tile place(std::uint32_t number, RowGroup<int> group, int height) const {
    const unsigned within = band_tiles_.peel(number);
    const int above = static_cast<int>(number) * band_;
    const unsigned down = min(band_, tiles_down(group.rows) - above);
    const int column = static_cast<int>(within / down);
    const int row = (above + static_cast<int>(within - column * down)) * height;
    return {group.group, group.first_row + row, min(height, group.rows - row),
            (number % 2 == 0 ? column : across_ - 1 - column) * columns_};
  }

  GroupStarts starts_;
  int m_, batch_, columns_, across_, band_, count_;
  Divisor rows_, band_tiles_, matrix_tiles_;
};

}  // namespace hotplan::cuda::gemm
