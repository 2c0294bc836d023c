// Attention in f32 arithmetic, for any types, sizes and strides. A block takes 64 of a group's rows
// and 128 columns of v through the keys; each thread has 4 rows, shared with 15 others.
#include <memory>

#include "common/cuda/launch.cuh"
#include "common/cuda/numeric.cuh"
#include "common/cuda/warp.cuh"
#include "common/device_table.hpp"
#include "cuda/attention/algorithms.hpp"
#include "cuda/attention/head_group.cuh"

namespace hotplan::cuda::attention {
namespace {

using Index = std::int64_t;

constexpr int kSide = 16;
constexpr int kThreads = kSide * kSide;
constexpr int kOwn = 4;
constexpr int kTile = kSide * kOwn;
constexpr int kColumns = 2 * kTile;
constexpr int kStep = 16;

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

__device__ int own_row() { return threadIdx.x / kSide * kOwn; }
__device__ int own_column() { return threadIdx.x % kSide * kOwn; }

__device__ void add_outer_product(float (&sums)[kOwn][kOwn], const float* left,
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
  __device__ Block(const Arguments& args, Shared& shared, HeadGroup<Index> group, Index first_row,
                   Index first_column)
      : args_(args),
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

  __device__ void add_scores(float (&scores)[kOwn][kOwn], Index first_key) {
    const Element* const k = group_.keys<Element>();
    const int step = threadIdx.x % kSide;
    for (Index first = 0; first < args_.depth; first += kStep) {
      const Index column = first + step;
      __syncthreads();
#pragma unroll
      for (int row = 0; row < kOwn; ++row) {
        const Index key = first_key + own_row() + row;
        shared_.q.at[step][own_row() + row] =
            column < args_.depth ? widen(queries_[row][column * args_.q.column_stride]) : 0;
        shared_.k.at[step][own_row() + row] =
            column < args_.depth && key < range_.end
                ? widen(k[key * args_.k.row_stride + column * args_.k.column_stride])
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
      score = seen_[row].has(key) ? score * args_.scale : -INFINITY;
      with_mask_type<Element>(args_, [&]<class Mask>(Mask) {
        if (!seen_[row].has(key)) return;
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
    const Element* const v = group_.values<Element>();
    const bool wide = args_.value_depth - first_column_ > kTile;
    for (int first = 0; first < kTile && first_key + first < range_.end; first += kStep) {
      __syncthreads();
#pragma unroll
      for (int at = threadIdx.x; at < kStep * kColumns; at += kThreads) {
        const Index key = first_key + first + at / kColumns;
        const Index column = first_column_ + at % kColumns;
        shared_.v.at[at / kColumns][at % kColumns] =
            key < range_.end && column < args_.value_depth
                ? widen(v[key * args_.v.row_stride + column * args_.v.column_stride])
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
      const float total =
          across_row(total_[row], [](float one, float other) { return one + other; });
      if (first_row_ + own_row() + row >= group_.rows()) continue;
      Element* const out = group_.row<Element>(args_.out, existing(row));
#pragma unroll
      for (int at = 0; at < 2 * kOwn; ++at) {
        const Index column = first_column_ + at / kOwn * kTile + own_column() + at % kOwn;
        if (column >= args_.value_depth) continue;
        out[column * args_.out.column_stride] =
            narrow<Element>(total == 0 ? 0 : sums_[at / kOwn][row][at % kOwn] / total);
      }
    }
  }

  const Arguments& args_;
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

__host__ __device__ Index row_tiles(const Arguments& args) {
  return ceil_div(args.queries * args.group_size, kTile);
}
__host__ __device__ Index tile_count(const Arguments& args) {
  return args.batch * args.groups * row_tiles(args) * ceil_div(args.value_depth, kColumns);
}

template <class Element>
__global__ void __launch_bounds__(kThreads) general(const __grid_constant__ Arguments args) {
  __shared__ Shared shared;
  const Index column_tiles = ceil_div(args.value_depth, kColumns);
  for (Index tile = blockIdx.x; tile < tile_count(args); tile += gridDim.x) {
    const Index rows = tile / column_tiles;
    const Index group = rows / row_tiles(args);
    Block<Element>(args, shared, {args, group / args.groups, group % args.groups},
                   (row_tiles(args) - 1 - rows % row_tiles(args)) * kTile,
                   tile % column_tiles * kColumns)
        .run();
  }
}

auto select_kernel(std::int32_t dtype) {
  return with_type_up_to_f32(dtype, []<class Element>(Element) { return &general<Element>; });
}

class General final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Arguments args = read_arguments(launch);
    launch_kernel(select_kernel(launch.problem().operand(HOTPLAN_ATTENTION_Q).dtype),
                  capped_grid(tile_count(args)), kThreads, launch.stream(), args);
  }
};

/// Where no size of the family has a better kernel, it may as well cover them all.
sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  const bool only_choice = fits_32_bits(problem) && tensor_core_refusal(problem) != nullptr;
  return only_choice ? sdk::adequate() : sdk::fallback();
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  if (request.preload) {
    // The plan serves every type, not only the request's.
    for (const auto dtype : kTypesUpToF32) {
      load_kernel(select_kernel(dtype));
    }
  }
  return std::make_unique<General>();
}

}  // namespace

const Algorithm kGeneral{
    HOTPLAN_OP_ATTENTION, device_table::kGeneralCandidate, HOTPLAN_REACH_FAMILY, judge, build,
    &support::kAttention};

}  // namespace hotplan::cuda::attention
