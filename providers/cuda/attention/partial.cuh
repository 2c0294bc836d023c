// Attention over some of a row's keys, in a form that merges with that over others.
#pragma once

#include <cmath>

#include "cuda/attention/softmax.cuh"

namespace hotplan::cuda::attention {

/// Four columns of one row.
struct Partial {
  float2 stats = {-INFINITY, 0};  ///< Softmax's base and total.
  float4 sums = {0, 0, 0, 0};

  __device__ void merge(const Partial& other, float factor) {
    const float base = fmaxf(stats.x, other.stats.x);
    const float own = base == -INFINITY ? 1 : fast_exp2((stats.x - base) * factor);
    const float theirs = base == -INFINITY ? 1 : fast_exp2((other.stats.x - base) * factor);
    const auto mix = [&](float one, float another) { return one * own + another * theirs; };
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
  __device__ void finish(Element* out) const {
    const Normalizer normalized(stats.y);
    *reinterpret_cast<uint2*>(out) = {pack_pair<Element>(normalized(sums.x), normalized(sums.y)),
                                      pack_pair<Element>(normalized(sums.z), normalized(sums.w))};
  }
};

/// Partial rows in memory: each is `width` sums, its stats, and padding to 16 bytes.
struct PartialRows {
  float* data;
  int width;

  __host__ __device__ static constexpr int row_bytes(int width) { return (width + 4) * 4; }

  __device__ float* sums(int row) const { return data + row * (width + 4); }
  __device__ float2& stats(int row) const { return *reinterpret_cast<float2*>(sums(row) + width); }
  __device__ Partial load(int row, int column) const {
    return {stats(row), *reinterpret_cast<const float4*>(sums(row) + column)};
  }
  __device__ void store(int row, int column, const Partial& partial) const {
    *reinterpret_cast<float4*>(sums(row) + column) = partial.sums;
    if (column == 0) stats(row) = partial.stats;
  }
};

}  // namespace hotplan::cuda::attention
