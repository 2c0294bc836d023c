// Rows of q, k or v in shared memory, and the two products that a warp makes of them.
#pragma once

#include <cstdint>

#include "common/cuda/tensor_core.cuh"

namespace hotplan::cuda::attention {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpSize;
/// The elements in 16 bytes, which move as one.
inline constexpr int kChunk = 8;

/// Rows of `Depth` 16-bit elements. A row's chunks are permuted by its number, so that the same
/// chunk of 8 rows lies in 8 different banks.
template <int Depth>
class Tile {
 public:
  static constexpr int kRowBytes = (Depth + 63) / 64 * 128;

  __device__ explicit Tile(std::uint32_t address) : address_(address) {}

  /// `row` is a multiple of 8.
  __device__ Tile from_row(int row) const { return Tile(address_ + row * kRowBytes); }
  __device__ std::uint32_t at(int row, int chunk) const {
    return address_ + row * kRowBytes + ((chunk % 8) ^ (row % 8)) * 16 + chunk / 8 * 128;
  }

  /// All threads of the block start copying `Rows` rows. `source(row)` gives a row's address. What
  /// lies past `rows` or `depth` becomes zeros, and is not read.
  template <int Rows, class Source>
  __device__ void fill(const Source& source, int rows, int depth) const {
    constexpr int kRowsAtOnce = kThreads / 8;
    const int first_row = threadIdx.x / 8;
    const int first_chunk = threadIdx.x % 8;
    const std::uint32_t first = at(first_row, first_chunk);
#pragma unroll
    for (int step = 0; step < Rows; step += kRowsAtOnce) {
      const auto* const from = source(first_row + step) + first_chunk * kChunk;
#pragma unroll
      for (int column = 0; column < Depth; column += 64) {
        copy_async(first + step * kRowBytes + column * 2, from + column,
                   first_row + step < rows && first_chunk * kChunk + column < depth);
      }
    }
  }

  /// Of rows 0..15 and columns 16 * step..., as the `a` of a product.
  __device__ void load_queries(std::uint32_t (&to)[4], int step) const {
    const int lane = threadIdx.x % kWarpSize;
    load_matrices(to, at(lane % 16, lane / 16 + step % 4 * 2) + step / 4 * 128);
  }
  /// The same block as the `b` of two products with its transpose, for rows 0..7 and 8..15.
  __device__ void load_keys(std::uint32_t (&to)[4], int step) const {
    const int lane = threadIdx.x % kWarpSize;
    load_matrices(to, at(lane % 8 + lane / 16 * 8, lane / 8 % 2 + step % 4 * 2) + step / 4 * 128);
  }
  /// The same block as the `b` of two products, for its left and right 8 columns.
  __device__ void load_values(std::uint32_t (&to)[4], int step) const {
    const int lane = threadIdx.x % kWarpSize;
    load_matrices_transposed(to, at(lane % 16, lane / 16 + step % 4 * 2) + step / 4 * 128);
  }

 private:
  std::uint32_t address_;
};

/// Starts copying the keys or values from `first` on, of which none from `end` on is read.
template <int Rows, int Depth, class Element>
__device__ void fill_from(Tile<Depth> tile, const Element* head, std::int64_t row_stride, int first,
                          int end, int depth) {
  const int own_row = threadIdx.x / 8;
  const Element* const own = head + (first + own_row) * row_stride;
  tile.template fill<Rows>([&](int row) { return own + (row - own_row) * row_stride; }, end - first,
                           depth);
}

/// sums += weights @ values, for `Blocks` blocks of 16 rows.
template <class Element, int Depth, int Blocks, int Tiles>
__device__ void add_values(float (&sums)[Blocks][Depth / 8][4],
                           const float (&weights)[Blocks][Tiles][4], Tile<Depth> values) {
#pragma unroll
  for (int pair = 0; pair < Tiles / 2; ++pair) {
    std::uint32_t a[Blocks][4];
#pragma unroll
    for (int block = 0; block < Blocks; ++block) {
      pack_tiles<Element>(a[block], weights[block][pair * 2], weights[block][pair * 2 + 1]);
    }
#pragma unroll
    for (int step = 0; step < Depth / 16; ++step) {
      std::uint32_t b[4];
      values.from_row(pair * 16).load_values(b, step);
#pragma unroll
      for (int block = 0; block < Blocks; ++block) {
        multiply_add<Element>(sums[block][step * 2], a[block], b[0], b[1]);
        multiply_add<Element>(sums[block][step * 2 + 1], a[block], b[2], b[3]);
      }
    }
  }
}

/// scores += queries @ keys^T, over the 16 columns of one step.
template <class Element, int Depth, int Blocks, int Tiles>
__device__ void add_scores(float (&scores)[Blocks][Tiles][4],
                           const std::uint32_t (&queries)[Blocks][4], Tile<Depth> keys, int step) {
#pragma unroll
  for (int pair = 0; pair < Tiles / 2; ++pair) {
    std::uint32_t b[4];
    keys.from_row(pair * 16).load_keys(b, step);
#pragma unroll
    for (int block = 0; block < Blocks; ++block) {
      multiply_add<Element>(scores[block][pair * 2], queries[block], b[0], b[1]);
      multiply_add<Element>(scores[block][pair * 2 + 1], queries[block], b[2], b[3]);
    }
  }
}

}  // namespace hotplan::cuda::attention
