// The two ways in which a block brings q, k and v through shared memory. In both, start() begins
// the first loads, and each tile of keys then takes scores() and values(). `meanwhile` starts
// copies of its own, which have arrived when scores() returns.
#pragma once

#include <cstdint>

#include "cuda/attention/head_group.cuh"
#include "cuda/attention/tile_order.cuh"
#include "cuda/attention/warp_mma.cuh"

namespace hotplan::cuda::attention::flash {

/// Where one job's operands are.
template <class Element>
struct Sources {
  __device__ Sources(const Arguments& the_args, const HeadGroup<int>& the_group, const Job& job,
                     int the_end)
      : args(the_args),
        group(the_group),
        k(group.keys<Element>()),
        v(group.values<Element>() + job.first_column),
        first_row(job.first_row),
        columns(static_cast<int>(args.value_depth) - job.first_column),
        end(the_end) {}

  __device__ int depth() const { return static_cast<int>(args.depth); }

  template <int Rows, int Depth>
  __device__ void fill_queries(Tile<Element, Depth> tile, int column, int alignment) const {
    tile.template fill<Rows>(
        [&](int row) { return group.row<const Element>(args.q, first_row + row) + column; },
        group.rows() - first_row, depth() - column, alignment);
  }
  template <int Keys, int Depth>
  __device__ void fill_keys(Tile<Element, Depth> tile, int key, int column, int alignment) const {
    fill_from<Keys>(tile, k + column, args.k.row_stride, key, end, depth() - column, alignment);
  }
  template <int Keys, int Depth>
  __device__ void fill_values(Tile<Element, Depth> tile, int key, int column, int alignment) const {
    fill_from<Keys>(tile, v + column, args.v.row_stride, key, end, columns - column, alignment);
  }

  const Arguments& args;
  const HeadGroup<int>& group;
  const Element* k;
  const Element* v;
  int first_row;
  int columns;
  int end;
};

__device__ inline void wait_for_blocks_copies() {
  cp_async_wait<0>();
  __syncthreads();
}

/// The queries stay. V loads while the block multiplies by K, and the next K while it multiplies by
/// V. Two `Blocks` of 16 rows for each warp halve the reads of both, if the registers can hold
/// them.
template <class TheMma, int Depth, int Blocks, int Keys, bool Aligned>
class WholeHeads {
 public:
  using Mma = TheMma;
  using Element = typename Mma::Element;
  using Rows = Tile<Element, Depth>;
  static constexpr int kBlocks = Blocks;
  static constexpr int kRows = kWarps * Blocks * 16;
  static constexpr int kKeys = Keys;
  static constexpr int kColumns = Depth;
  static constexpr int kBytes = (kRows + 2 * Keys) * Rows::kRowBytes;
  static constexpr bool kAligned = Aligned;

  __device__ WholeHeads(const Sources<Element>& sources, std::uint32_t shared)
      : sources_(sources), queries_(shared) {}

  __device__ void start(int key) const {
    sources_.template fill_queries<kRows>(queries_, 0, alignment());
    start_keys(key);
  }

  template <class Meanwhile>
  __device__ void scores(float (&scores)[Blocks][Keys / 8][4], int key,
                         const Meanwhile& meanwhile) const {
    wait_for_blocks_copies();
    sources_.template fill_values<Keys>(value_tile(), key, 0, alignment());
    meanwhile();
    cp_async_commit();
    const Rows own = queries_.from_row(threadIdx.x / kWarpSize * Blocks * 16);
    Mma::add_scores(
        scores,
        [&](std::uint32_t (&a)[4], int block, int step) {
          own.from_row(block * 16).load_queries(a, step);
        },
        key_tile(), sources_.depth());
    wait_for_blocks_copies();
  }

  /// Comes between the two, with the next tile's first key.
  __device__ void start_keys(int key) const {
    if (key < sources_.end) sources_.template fill_keys<Keys>(key_tile(), key, 0, alignment());
    cp_async_commit();
  }

  __device__ void values(float (&sums)[Blocks][Depth / 8][4],
                         const float (&weights)[Blocks][Keys / 8][4], int /*key*/,
                         int /*next_key*/) const {
    Mma::add_values(sums, weights, value_tile(), sources_.columns);
  }

 private:
  __device__ int alignment() const { return Aligned ? 16 : sources_.args.alignment; }
  __device__ Rows key_tile() const { return queries_.from_row(kRows); }
  __device__ Rows value_tile() const { return queries_.from_row(kRows + Keys); }

  const Sources<Element>& sources_;
  Rows queries_;
};

/// For heads that are too wide for that. As in a GEMM, slices of q and k, and then of v, take turns
/// in two stages.
template <class TheMma>
class SlicedHeads {
 public:
  using Mma = TheMma;
  using Element = typename Mma::Element;
  static constexpr int kBlocks = 1;
  static constexpr int kRows = kWarps * 16;
  static constexpr int kKeys = 64;
  static constexpr int kColumns = 256;
  static constexpr int kBytes = 64 << 10;
  static constexpr bool kAligned = false;

  __device__ SlicedHeads(const Sources<Element>& sources, std::uint32_t shared)
      : sources_(sources), shared_(shared) {}

  __device__ void start(int key) { fill_slice(key, 0); }

  template <class Meanwhile>
  __device__ void scores(float (&scores)[1][kKeys / 8][4], int key, const Meanwhile& meanwhile) {
#pragma unroll 1
    for (int column = 0; column < sources_.depth(); column += kSliceDepth) {
      const Slice slice(take_stage());
      if (column == 0) meanwhile();
      if (column + kSliceDepth < sources_.depth()) {
        fill_slice(key, column + kSliceDepth);
      } else {
        fill_values(key, 0);
      }
      const Slice own = slice.from_row(threadIdx.x / kWarpSize * 16);
      Mma::add_scores(
          scores, [&](std::uint32_t (&a)[4], int, int step) { own.load_queries(a, step); },
          slice.from_row(kRows), sources_.depth() - column);
    }
    if (sources_.depth() <= kSliceDepth) wait_for_blocks_copies();
  }

  __device__ void start_keys(int /*key*/) const {}

  __device__ void values(float (&sums)[1][kColumns / 8][4], const float (&weights)[1][kKeys / 8][4],
                         int key, int next_key) {
    Values slice(take_stage());
    if constexpr (kValueDepth < kColumns) {
      fill_values(key, kValueDepth);
      Mma::add_values(sums, weights, slice, sources_.columns);
      slice = Values(take_stage());
    }
    if (next_key < sources_.end) fill_slice(next_key, 0);
    constexpr int kFirst = kColumns - kValueDepth;
    Mma::template add_values<kFirst / 8>(sums, weights, slice, sources_.columns - kFirst);
  }

 private:
  static constexpr int kStageBytes = kBytes / 2;
  static constexpr int kSliceDepth = kStageBytes / (kRows + kKeys) / sizeof(Element);
  static constexpr int kValueDepth = kStageBytes / kKeys / sizeof(Element);
  using Slice = Tile<Element, kSliceDepth>;
  using Values = Tile<Element, kValueDepth>;

  __device__ std::uint32_t filling() const { return shared_ + filling_; }
  /// The one that was being filled. The other is then free.
  __device__ std::uint32_t take_stage() {
    wait_for_blocks_copies();
    const std::uint32_t full = filling();
    filling_ ^= kStageBytes;
    return full;
  }

  __device__ void fill_slice(int key, int column) const {
    sources_.template fill_queries<kRows>(Slice(filling()), column, sources_.args.alignment);
    sources_.template fill_keys<kKeys>(Slice(filling()).from_row(kRows), key, column,
                                       sources_.args.alignment);
    cp_async_commit();
  }
  __device__ void fill_values(int key, int column) const {
    sources_.template fill_values<kKeys>(Values(filling()), key, column, sources_.args.alignment);
    cp_async_commit();
  }

  const Sources<Element>& sources_;
  std::uint32_t shared_;
  std::uint32_t filling_ = 0;
};

}  // namespace hotplan::cuda::attention::flash
