// Attention over some of a row's keys, in a form that merges with that over others.
#pragma once

#include <cmath>

#include "cuda/attention/normalizer.cuh"
#include "cuda/attention/schedule.hpp"

namespace hotplan::cuda::attention {

/// As far as the row has these columns.
template <class Element, int Count>
__device__ void store_results(const Arguments& args, Element* row, int column,
                              const float (&results)[Count]) {
  struct alignas(Count * sizeof(Element)) {
    Element values[Count];
  } vector;
#pragma unroll
  for (int at = 0; at < Count; ++at) vector.values[at] = narrow<Element>(results[at]);
  if (args.alignment >= static_cast<int>(sizeof vector)) {
    if (column < args.value_depth) *reinterpret_cast<decltype(vector)*>(row + column) = vector;
    return;
  }
#pragma unroll
  for (int at = 0; at < Count; ++at) {
    if (column + at < args.value_depth) row[column + at] = vector.values[at];
  }
}

/// Four columns of one row.
struct Partial {
  float2 stats = {-INFINITY,
                  0};  ///< Softmax's base and total. With a total of 0, `sums` is undefined.
  float4 sums = {0, 0, 0, 0};

  __device__ static Partial load(const PartialRows& rows, int row, int column) {
    return {rows.stats(row), *reinterpret_cast<const float4*>(rows.sums(row) + column)};
  }
  __device__ void store(const PartialRows& rows, int row, int column) const {
    *reinterpret_cast<float4*>(rows.sums(row) + column) = sums;
    if (column == 0) rows.stats(row) = stats;
  }

  __device__ void merge(const Partial& other) {
    const float base = fmaxf(stats.x, other.stats.x);
    const float own = base == -INFINITY ? 1 : fast_exp2((stats.x - base) * kLog2E);
    const float theirs = base == -INFINITY ? 1 : fast_exp2((other.stats.x - base) * kLog2E);
    const auto mix = [&](float one, float another) {
      return other.stats.y == 0 ? one : one * own + another * theirs;
    };
    stats = {base, mix(stats.y, other.stats.y)};
    sums = {mix(sums.x, other.sums.x), mix(sums.y, other.sums.y), mix(sums.z, other.sums.z),
            mix(sums.w, other.sums.w)};
  }

  /// Of `count` rows that lie `step` apart. 2^`shift` lanes share them, so that their loads
  /// overlap: those that differ in their highest bits. The whole warp must call it.
  __device__ static Partial merged(const PartialRows& rows, int first, int step, int count,
                                   int column, int shift) {
    Partial partial;
#pragma unroll 4
    for (int at = threadIdx.x % kWarpSize << shift >> 5; at < count; at += 1 << shift)
      partial.merge(load(rows, first + at * step, column));
    for (int bits = kWarpSize >> shift; bits < kWarpSize; bits *= 2) {
      const auto swap = [&](float value) { return __shfl_xor_sync(kAllLanes, value, bits); };
      const auto [stats, sums] = partial;
      partial.merge({{swap(stats.x), swap(stats.y)},
                     {swap(sums.x), swap(sums.y), swap(sums.z), swap(sums.w)}});
    }
    return partial;
  }

  /// `out` is the row's. A kernel that waits for its partial rows finds it meanwhile.
  template <class Element>
  __device__ void finish(const Arguments& args, const HeadGroup<int>& group, int row, Element* out,
                         int column) const {
    const auto normalized = Normalizer::of<Element>(args, group, row, stats, column == 0);
    store_results(args, out, column,
                  {normalized(sums.x), normalized(sums.y), normalized(sums.z), normalized(sums.w)});
  }
  template <class Element>
  __device__ void finish(const Arguments& args, const HeadGroup<int>& group, int row,
                         int column) const {
    finish(args, group, row, group.row<Element>(args.out, row), column);
  }
};

/// Gives each of a warp's 16 rows its partial row, or -1 if it does not exist.
struct ConsecutiveRows {
  __device__ int operator()(int row) const { return row < count ? first + row : -1; }

  int first;
  int count;
};

template <class RowOf>
__device__ void store_partial_stats(const PartialRows& rows, const RowOf& row_of,
                                    const Softmax& softmax) {
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = row_of(lane / 4 + half * 8);
    const float2 stats = softmax.stats(half);
    if (lane % 4 == 0 && row >= 0) rows.stats(row) = stats;
  }
}

template <class RowOf, int Tiles>
__device__ void store_partial_sums(const PartialRows& rows, const RowOf& row_of, int first_column,
                                   const float (&sums)[Tiles][4]) {
  const int lane = threadIdx.x % kWarpSize;
  const int column = first_column + lane % 4 * 2;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = row_of(lane / 4 + half * 8);
    if (row < 0) continue;
    float* const to = rows.sums(row) + column;
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      if (column + tile * 8 < rows.width) {
        *reinterpret_cast<float2*>(to + tile * 8) = {sums[tile][half * 2],
                                                     sums[tile][half * 2 + 1]};
      }
    }
  }
}

/// A block of `Threads` merges the warps that have shared the keys, each of which has left 16 rows
/// in `by_warp`. `use` gets each Partial of the first `rows` rows, with its row and column.
template <int Threads, int Rows, int Columns, class Use>
__device__ void merge_warps(const Arguments& args, const PartialRows& by_warp, int rows,
                            int row_warps, const Use& use) {
  for (int at = threadIdx.x * 4; at < rows * Columns; at += Threads * 4) {
    const int row = at / Columns;
    const int column = at % Columns;
    if (column >= args.value_depth) continue;
    Partial partial;
    for (int from = row; from < Rows; from += row_warps * 16)
      partial.merge(Partial::load(by_warp, from, column));
    use(partial, row, column);
  }
}

/// One warp finishes the rows from `first_row` to `end_row`, which see no key. Their results are
/// aligned to 16 bytes. If the keys are split, `partial_row_of` gives a row's partial row.
template <class Element, int Columns, class RowOf>
__device__ void finish_without_keys(const Arguments& args, const HeadGroup<int>& group,
                                    int first_row, int end_row, int first_column, bool is_split,
                                    const PartialRows& partials, const RowOf& partial_row_of) {
  constexpr float2 kNoKeys{-INFINITY, 0};
  const int lane = threadIdx.x % kWarpSize;
  // Two lanes share a row.
  const int own_column = first_column + lane % 2 * 8;
#pragma unroll 1
  for (int row = first_row + lane / 2; row < end_row; row += kWarpSize / 2) {
    if (is_split) {
      partials.stats(partial_row_of(row)) = kNoKeys;
      continue;
    }
    Normalizer::of<Element>(args, group, row, kNoKeys, own_column == 0);
    auto* const out = group.row<Element>(args.out, row);
#pragma unroll
    for (int at = 0; at < Columns; at += 16) {
      if (own_column + at < args.value_depth) *reinterpret_cast<uint4*>(out + own_column + at) = {};
    }
  }
}

}  // namespace hotplan::cuda::attention
