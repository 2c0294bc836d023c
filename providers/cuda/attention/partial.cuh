// Attention over some of a row's keys, in a form that merges with that over others.
#pragma once

#include <cmath>

#include "cuda/attention/schedule.hpp"
#include "cuda/attention/softmax.cuh"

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

  __device__ Partial of_lane_xor(int bits) const {
    const auto swap = [&](float value) { return __shfl_xor_sync(kAllLanes, value, bits); };
    return {{swap(stats.x), swap(stats.y)},
            {swap(sums.x), swap(sums.y), swap(sums.z), swap(sums.w)}};
  }

  template <class Element>
  __device__ void finish(const Arguments& args, Element* row, int column) const {
    const Normalizer normalized(stats.y);
    store_results(args, row, column,
                  {normalized(sums.x), normalized(sums.y), normalized(sums.z), normalized(sums.w)});
  }
};

/// The warp's 16 rows go to those from `first` on, as far as `count` of them exist.
__device__ inline void store_partial_stats(const PartialRows& rows, int first, int count,
                                           const Softmax& softmax) {
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = lane / 4 + half * 8;
    const float total = softmax.total(half);
    if (lane % 4 == 0 && row < count) rows.stats(first + row) = {softmax.base(half), total};
  }
}

template <int Tiles>
__device__ void store_partial_sums(const PartialRows& rows, int first, int count, int first_column,
                                   const float (&sums)[Tiles][4]) {
  const int lane = threadIdx.x % kWarpSize;
  const int column = first_column + lane % 4 * 2;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = lane / 4 + half * 8;
    if (row >= count) continue;
    float* const to = rows.sums(first + row) + column;
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      if (column + tile * 8 < rows.width) {
        *reinterpret_cast<float2*>(to + tile * 8) = {sums[tile][half * 2],
                                                     sums[tile][half * 2 + 1]};
      }
    }
  }
}

}  // namespace hotplan::cuda::attention
