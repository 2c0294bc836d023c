// How the keys of each sequence are split (split-KV), and in which order the splits are worked on.
#pragma once

#include <cuda_runtime_api.h>
#include <vector_types.h>

#include "cuda/attention/arguments.hpp"

namespace hotplan::cuda::attention {

/// Partial rows in memory: each is `width` sums, its stats, and padding to 16 bytes.
struct PartialRows {
  float* data;
  int width;  ///< A multiple of 4.

  __host__ __device__ static constexpr int width_for(int columns) { return (columns + 3) / 4 * 4; }
  __host__ __device__ static constexpr int row_bytes(int columns) {
    return (width_for(columns) + 4) * 4;
  }

  __device__ float* sums(int row) const { return data + row * (width + 4); }
  __device__ float2& stats(int row) const { return *reinterpret_cast<float2*>(sums(row) + width); }
};

/// One share of one sequence's keys, for all of its queries and heads.
struct alignas(16) Split {
  int batch;
  int index;
  int count;          ///< Of the sequence's splits. With 1, results go straight to `out`.
  int first_partial;  ///< Of the sequence, in sets of a partial row for each query and head.

  __device__ int partial_row(const Arguments& args, int group, int row) const {
    return ((first_partial + index) * static_cast<int>(args.groups) + group) *
               static_cast<int>(args.rows()) +
           row;
  }
};

/// What the scheduling kernel leaves in the workspace.
struct alignas(16) ScheduleCounts {
  int splits;
  int split_sequences;
  int most_splits;
  int next_tile;
};

/// Either every sequence has `uniform_splits`, or the device has made the lists.
struct Schedule {
  ScheduleCounts* counts;
  Split* splits;           ///< The longest first. Null if uniform.
  Split* split_sequences;  ///< The first split of each that has several.
  int* tile_counter;       ///< Null, or 0 at the attention kernel's start.
  int uniform_splits;
  PartialRows partials;  ///< Its data is null if nothing can be split.

  __device__ int split_count(const Arguments& args) const {
    return splits != nullptr ? counts->splits : static_cast<int>(args.batch) * uniform_splits;
  }
  __device__ Split split(int number) const {
    if (splits != nullptr) return splits[number];
    if (uniform_splits == 1) return {number, 0, 1, 0};
    const int index = number % uniform_splits;
    return {number / uniform_splits, index, uniform_splits, number - index};
  }
};

}  // namespace hotplan::cuda::attention
