// Attention in f32 arithmetic, for any types, sizes and strides. A block takes 64 of a group's rows
// and 128 columns of v through the keys; each thread has 4 rows, shared with 15 others.
#pragma once

#include "common/cuda/float8.cuh"
#include "common/cuda/launch.cuh"
#include "common/cuda/parameter.cuh"
#include "common/cuda/warp.cuh"
#include "cuda/attention/head_group.cuh"

namespace hotplan::cuda::attention::general {

using Index = std::int64_t;

inline constexpr int kSide = 16;
inline constexpr int kThreads = kSide * kSide;
inline constexpr int kOwn = 4;
inline constexpr int kTile = kSide * kOwn;
inline constexpr int kColumns = 2 * kTile;
inline constexpr int kStep = 16;

/// How one sequence's keys lie in k and v. Their batch stride is then that of a page.
struct Pages {
  const std::int32_t* table = nullptr;  ///< Null if the keys are not paged.
  Index table_stride = 0;
  Index count = 0;
  Index size = 0;
  Index first_key = 0;  ///< If they are packed.
  bool float8 = false;

  __device__ bool hides(Index key) const {
    if (table == nullptr) return false;
    const Index page = table[key / size * table_stride];
    return page < 0 || page >= count;
  }
  /// In elements, for a key that is not hidden.
  __device__ Index offset(const Operand& cache, Index key) const {
    if (table == nullptr) return (first_key + key) * cache.row_stride;
    return table[key / size * table_stride] * cache.batch_stride + key % size * cache.row_stride;
  }
  template <class Element>
  __device__ float load(const Operand& cache, Index at) const {
    return float8 ? widen_float8(static_cast<const std::uint8_t*>(cache.data)[at])
                  : widen(static_cast<const Element*>(cache.data)[at]);
  }
};

/// Stored with the summed index first, and padded against bank conflicts.
template <int Steps, int Width = kTile>
struct alignas(16) Panel {
  float at[Steps][Width + 4];
};

struct Shared {
  Panel<kStep> q;
  Panel<kStep> k;
  Panel<kTile> weights;
  Panel<kStep, kColumns> v;
};

__device__ inline int own_row() { return threadIdx.x / kSide * kOwn; }
__device__ inline int own_column() { return threadIdx.x % kSide * kOwn; }

__device__ inline void add_outer_product(float (&sums)[kOwn][kOwn], const float* left,
                                         const float* right) {
  const float4 a = *reinterpret_cast<const float4*>(left);
  const float4 b = *reinterpret_cast<const float4*>(right);
  const float rows[] = {a.x, a.y, a.z, a.w};
  const float columns[] = {b.x, b.y, b.z, b.w};
#pragma unroll
  for (int at = 0; at < kOwn * kOwn; ++at) {
    sums[at / kOwn][at % kOwn] += rows[at / kOwn] * columns[at % kOwn];
  }
}

template <class Combine>
__device__ float across_row(float value, const Combine& combine) {
#pragma unroll
  for (int bits = 1; bits < kSide; bits *= 2) {
    value = combine(value, __shfl_xor_sync(kAllLanes, value, bits));
  }
  return value;
}

template <class Element>
class Block {
 public:
  __device__ Block(const Arguments& args, const Pages& pages, Shared& shared,
                   HeadGroup<Index> group, Index first_row, Index first_column)
      : args_(args),
        pages_(pages),
        shared_(shared),
        group_(group),
        first_row_(first_row),
        first_column_(first_column),
        range_(group.seen_by_any(first_row, kTile)) {
#pragma unroll
    for (int row = 0; row < kOwn; ++row) {
      queries_[row] = group.row<const Element>(args.q, existing(row));
      seen_[row] = group.seen_by(existing(row));
      largest_[row] = -INFINITY;
    }
  }

  __device__ void run() {
    for (Index key = range_.begin; key < range_.end; key += kTile) {
      float scores[kOwn][kOwn] = {};
      add_scores(scores, key);
#pragma unroll
      for (int row = 0; row < kOwn; ++row) weigh(scores[row], row, key + own_column());
      add_values(key);
    }
    store();
  }

 private:
  __device__ Index existing(int row) const {
    return min(first_row_ + own_row() + row, group_.rows() - 1);
  }

  __device__ bool exists(Index key) const { return key < range_.end && !pages_.hides(key); }

  __device__ void add_scores(float (&scores)[kOwn][kOwn], Index first_key) {
    bool present[kOwn];
    Index offsets[kOwn];
#pragma unroll
    for (int row = 0; row < kOwn; ++row) {
      const Index key = first_key + own_row() + row;
      present[row] = exists(key);
      offsets[row] = present[row] ? group_.keys_offset() + pages_.offset(args_.k, key) : 0;
    }
    const int step = threadIdx.x % kSide;
    for (Index first = 0; first < args_.depth; first += kStep) {
      const Index column = first + step;
      __syncthreads();
#pragma unroll
      for (int row = 0; row < kOwn; ++row) {
        shared_.q.at[step][own_row() + row] =
            column < args_.depth ? widen(queries_[row][column * args_.q.column_stride]) : 0;
        shared_.k.at[step][own_row() + row] =
            column < args_.depth && present[row]
                ? pages_.load<Element>(args_.k, offsets[row] + column * args_.k.column_stride)
                : 0;
      }
      __syncthreads();
#pragma unroll
      for (int at = 0; at < kStep; ++at) {
        add_outer_product(scores, &shared_.q.at[at][own_row()], &shared_.k.at[at][own_column()]);
      }
    }
  }

  __device__ void weigh(float (&scores)[kOwn], int row, Index first_key) {
    float top = largest_[row];
#pragma unroll
    for (int at = 0; at < kOwn; ++at) {
      const Index key = first_key + at;
      float& score = scores[at];
      const bool seen = seen_[row].has(key) && !pages_.hides(key);
      if (args_.capped) score = tanhf(score * args_.scale_in_cap);
      score *= args_.scale;
      if (!seen) score = -INFINITY;
      with_mask_type<Element>(args_, [&]<class Mask>(Mask) {
        if (!seen) return;
        const Mask* const mask = group_.row<const Mask>(args_.mask, existing(row));
        score = masked(score, mask[key * args_.mask.column_stride]);
      });
      top = fmaxf(top, score);
    }
    top = across_row(top, [](float one, float other) { return fmaxf(one, other); });
    const float base = top == -INFINITY ? 0 : top;
    const float shrink = expf(largest_[row] - base);
    largest_[row] = top;
    total_[row] *= shrink;
#pragma unroll
    for (int at = 0; at < kOwn; ++at) {
      const float weight = expf(scores[at] - base);
      total_[row] += weight;
      shared_.weights.at[own_column() + at][own_row() + row] = weight;
      sums_[0][row][at] *= shrink;
      sums_[1][row][at] *= shrink;
    }
  }

  __device__ void add_values(Index first_key) {
    const Index head = group_.values_offset();
    const bool wide = args_.value_depth - first_column_ > kTile;
    for (int first = 0; first < kTile && first_key + first < range_.end; first += kStep) {
      __syncthreads();
#pragma unroll
      for (int at = threadIdx.x; at < kStep * kColumns; at += kThreads) {
        const Index key = first_key + first + at / kColumns;
        const Index column = first_column_ + at % kColumns;
        shared_.v.at[at / kColumns][at % kColumns] =
            column < args_.value_depth && exists(key)
                ? pages_.load<Element>(
                      args_.v, head + pages_.offset(args_.v, key) + column * args_.v.column_stride)
                : 0;
      }
      __syncthreads();
#pragma unroll
      for (int at = 0; at < kStep; ++at) {
        const float* const weights = &shared_.weights.at[first + at][own_row()];
        add_outer_product(sums_[0], weights, &shared_.v.at[at][own_column()]);
        if (wide) add_outer_product(sums_[1], weights, &shared_.v.at[at][kTile + own_column()]);
      }
    }
  }

  __device__ void store() const {
#pragma unroll
    for (int row = 0; row < kOwn; ++row) {
      float total = across_row(total_[row], [](float one, float other) { return one + other; });
      if (first_row_ + own_row() + row >= group_.rows()) continue;
      const float sink = load<Element>(args_.sinks, group_.head_of(existing(row)), -INFINITY);
      const float top = fmaxf(largest_[row], sink);
      const float base = top == -INFINITY ? 0 : top;
      const float shrink = expf(largest_[row] - base);
      total = total * shrink + expf(sink - base);
      if (args_.lse.data != nullptr && first_column_ == 0 && own_column() == 0) {
        *group_.row<float>(args_.lse, existing(row)) = base + logf(total);
      }
      Element* const out = group_.row<Element>(args_.out, existing(row));
#pragma unroll
      for (int at = 0; at < 2 * kOwn; ++at) {
        const Index column = first_column_ + at / kOwn * kTile + own_column() + at % kOwn;
        if (column >= args_.value_depth) continue;
        out[column * args_.out.column_stride] = narrow<Element>(
            total == 0 ? 0 : sums_[at / kOwn][row][at % kOwn] * shrink / total * args_.value_scale);
      }
    }
  }

  const Arguments& args_;
  const Pages& pages_;
  Shared& shared_;
  HeadGroup<Index> group_;
  Index first_row_;
  Index first_column_;
  KeyRange<Index> range_;
  const Element* queries_[kOwn];
  KeyRange<Index> seen_[kOwn];
  float largest_[kOwn];
  float total_[kOwn] = {};
  float sums_[2][kOwn][kOwn] = {};
};

__host__ __device__ inline Index column_tiles(const Arguments& args) {
  // An out without columns still has an lse.
  return args.value_depth == 0 ? 1 : ceil_div(args.value_depth, kColumns);
}

}  // namespace hotplan::cuda::attention::general
