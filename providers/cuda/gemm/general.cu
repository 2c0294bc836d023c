// The gemm that runs every problem: any types, strides, alignment and sizes, without workspace.
#include <hotplan/ops/gemm.h>

#include <cstdint>
#include <memory>

#include "common/cuda/activation.cuh"
#include "common/cuda/launch.cuh"
#include "common/cuda/numeric.cuh"
#include "common/device_table.hpp"
#include "cuda/gemm/algorithms.hpp"

namespace hotplan::cuda {
namespace {

// A block computes a kTile x kTile tile of out, kTileK steps of k at a time. Its threads form a
// kThreadsPerRow x kThreadsPerRow square, and each holds kThreadTile x kThreadTile sums,
// kThreadsPerRow apart.
constexpr int kTile = 64;
constexpr int kTileK = 16;
constexpr int kThreadsPerRow = 16;
constexpr int kThreadTile = kTile / kThreadsPerRow;
constexpr int kThreads = kThreadsPerRow * kThreadsPerRow;
constexpr int kLoadsPerThread = kTile * kTileK / kThreads;
constexpr int kMaxBatchRank = HOTPLAN_MAX_RANK - 2;

struct Matrix {
  void* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
  std::int64_t batch_strides[kMaxBatchRank];
};

struct Arguments {
  Matrix a, b, c, out;  // c's data is null if it must not be read.
  const void* bias;
  std::int64_t bias_stride;
  std::int64_t m, n, k;
  std::int64_t batch_sizes[kMaxBatchRank];
  std::int64_t tiles;
  double alpha, beta;
  int batch_rank;
  std::int32_t activation;
};

struct BatchOffsets {
  std::int64_t a = 0, b = 0, c = 0, out = 0;
};

__device__ BatchOffsets locate_batch(const Arguments& args, std::int64_t batch) {
  BatchOffsets offsets;
  for (int dim = args.batch_rank - 1; dim >= 0; --dim) {
    const std::int64_t index = batch % args.batch_sizes[dim];
    batch /= args.batch_sizes[dim];
    offsets.a += index * args.a.batch_strides[dim];
    offsets.b += index * args.b.batch_strides[dim];
    offsets.c += index * args.c.batch_strides[dim];
    offsets.out += index * args.out.batch_strides[dim];
  }
  return offsets;
}

/// The padding spreads a store along k over the banks.
template <class Real>
using SharedTile = Real[kTileK][kTile + 1];

/// Moves a tile's rows of a, or its columns of b, to shared memory, one k-tile at a time. The
/// k-tile passes through registers, so that loading the next one overlaps the arithmetic.
template <class Element>
class TileLoader {
 public:
  /// A lane is a row of a or a column of b, and `lanes` counts those from `origin` to the edge.
  __device__ TileLoader(const Element* origin, std::int64_t lanes, std::int64_t lane_stride,
                        std::int64_t k, std::int64_t k_stride)
      : origin_(origin),
        lanes_(lanes),
        lane_stride_(lane_stride),
        k_(k),
        k_stride_(k_stride),
        along_k_(lane_stride == 0 || llabs(k_stride) < llabs(lane_stride)) {}

  __device__ void fetch(std::int64_t first_step) {
#pragma unroll
    for (int load = 0; load < kLoadsPerThread; ++load) {
      const std::int64_t step = first_step + depth(load);
      fragment_[load] = lane(load) < lanes_ && step < k_
                            ? widen(origin_[lane(load) * lane_stride_ + step * k_stride_])
                            : 0;
    }
  }

  __device__ void store_shared(SharedTile<Accumulator<Element>>& k_tile) const {
#pragma unroll
    for (int load = 0; load < kLoadsPerThread; ++load)
      k_tile[depth(load)][lane(load)] = fragment_[load];
  }

 private:
  // Neighbouring threads follow the shorter stride.
  __device__ int position(int load) const { return load * kThreads + threadIdx.x; }
  __device__ int lane(int load) const {
    return along_k_ ? position(load) / kTileK : position(load) % kTile;
  }
  __device__ int depth(int load) const {
    return along_k_ ? position(load) % kTileK : position(load) / kTile;
  }

  const Element* origin_;
  std::int64_t lanes_, lane_stride_, k_, k_stride_;
  bool along_k_;
  Accumulator<Element> fragment_[kLoadsPerThread];
};

/// Out of line: the activations are long, and there are kThreadTile * kThreadTile calls.
template <class Out>
__device__ __noinline__ void epilogue(const Arguments& args, std::int64_t c_offset,
                                      std::int64_t out_offset, std::int64_t row,
                                      std::int64_t column, Accumulator<Out> sum) {
  using Real = Accumulator<Out>;
  Real value = static_cast<Real>(args.alpha) * sum;
  if (const auto* c = static_cast<const Out*>(args.c.data)) {
    value += static_cast<Real>(args.beta) *
             widen(c[c_offset + row * args.c.row_stride + column * args.c.column_stride]);
  }
  if (const auto* bias = static_cast<const Out*>(args.bias)) {
    value += widen(bias[column * args.bias_stride]);
  }
  auto* out = static_cast<Out*>(args.out.data);
  out[out_offset + row * args.out.row_stride + column * args.out.column_stride] =
      narrow<Out>(activate(args.activation, value));
}

template <class In, class Out>
__global__ void __launch_bounds__(kThreads) general_gemm(const __grid_constant__ Arguments args) {
  using Real = Accumulator<In>;
  __shared__ SharedTile<Real> a_tile;
  __shared__ SharedTile<Real> b_tile;
  const int thread_row = threadIdx.x / kThreadsPerRow;
  const int thread_column = threadIdx.x % kThreadsPerRow;
  const std::int64_t tiles_down = ceil_div(args.m, kTile);
  const std::int64_t tiles_across = ceil_div(args.n, kTile);

  for (std::int64_t tile = blockIdx.x; tile < args.tiles; tile += gridDim.x) {
    const std::int64_t first_column = tile % tiles_across * kTile;
    const std::int64_t first_row = tile / tiles_across % tiles_down * kTile;
    const BatchOffsets offsets = locate_batch(args, tile / tiles_across / tiles_down);
    TileLoader<In> a(
        static_cast<const In*>(args.a.data) + offsets.a + first_row * args.a.row_stride,
        args.m - first_row, args.a.row_stride, args.k, args.a.column_stride);
    TileLoader<In> b(
        static_cast<const In*>(args.b.data) + offsets.b + first_column * args.b.column_stride,
        args.n - first_column, args.b.column_stride, args.k, args.b.row_stride);

    Real sums[kThreadTile][kThreadTile] = {};
    a.fetch(0);
    b.fetch(0);
    for (std::int64_t step = 0; step < args.k; step += kTileK) {
      a.store_shared(a_tile);
      b.store_shared(b_tile);
      __syncthreads();
      a.fetch(step + kTileK);
      b.fetch(step + kTileK);
#pragma unroll
      for (int depth = 0; depth < kTileK; ++depth) {
#pragma unroll
        for (int i = 0; i < kThreadTile; ++i) {
#pragma unroll
          for (int j = 0; j < kThreadTile; ++j) {
            sums[i][j] += a_tile[depth][thread_row + i * kThreadsPerRow] *
                          b_tile[depth][thread_column + j * kThreadsPerRow];
          }
        }
      }
      __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < kThreadTile; ++i) {
#pragma unroll
      for (int j = 0; j < kThreadTile; ++j) {
        const std::int64_t row = first_row + thread_row + i * kThreadsPerRow;
        const std::int64_t column = first_column + thread_column + j * kThreadsPerRow;
        if (row < args.m && column < args.n) {
          epilogue<Out>(args, offsets.c, offsets.out, row, column, sums[i][j]);
        }
      }
    }
  }
}

using Kernel = void (*)(Arguments);

/// out has the inputs' type, or else the one that they accumulate in.
Kernel select_kernel(std::int32_t input_dtype, bool wider_output) {
  return with_float_type(input_dtype, [&](auto input) -> Kernel {
    using In = decltype(input);
    if (wider_output) return general_gemm<In, Accumulator<In>>;
    return general_gemm<In, In>;
  });
}

Matrix read_matrix(const sdk::Launch& launch, std::uint32_t slot) {
  const hotplan_layout& layout = launch.problem().operand(slot);
  Matrix matrix{.data = launch.buffer(slot),
                .row_stride = layout.strides[layout.rank - 2],
                .column_stride = layout.strides[layout.rank - 1],
                .batch_strides = {}};
  std::copy_n(layout.strides, layout.rank - 2, matrix.batch_strides);
  return matrix;
}

Arguments read_arguments(const sdk::Launch& launch) {
  const sdk::Problem problem = launch.problem();
  const hotplan_layout& out = problem.operand(HOTPLAN_GEMM_OUT);
  Arguments args{};
  args.alpha = launch.scalar(HOTPLAN_GEMM_ALPHA);
  args.beta = launch.scalar(HOTPLAN_GEMM_BETA);
  args.activation = static_cast<std::int32_t>(problem.option(HOTPLAN_GEMM_ACTIVATION));
  args.a = read_matrix(launch, HOTPLAN_GEMM_A);
  args.b = read_matrix(launch, HOTPLAN_GEMM_B);
  args.out = read_matrix(launch, HOTPLAN_GEMM_OUT);
  if (problem.has(HOTPLAN_GEMM_C) && args.beta != 0) args.c = read_matrix(launch, HOTPLAN_GEMM_C);
  if (problem.has(HOTPLAN_GEMM_BIAS)) {
    args.bias = launch.buffer(HOTPLAN_GEMM_BIAS);
    args.bias_stride = problem.operand(HOTPLAN_GEMM_BIAS).strides[0];
  }
  args.m = problem.size(HOTPLAN_GEMM_M);
  args.n = problem.size(HOTPLAN_GEMM_N);
  args.k = problem.size(HOTPLAN_GEMM_K);
  args.batch_rank = out.rank - 2;
  args.tiles = ceil_div(args.m, kTile) * ceil_div(args.n, kTile);
  for (int dim = 0; dim < args.batch_rank; ++dim) {
    args.batch_sizes[dim] = out.sizes[dim];
    args.tiles *= out.sizes[dim];
  }
  return args;
}

class GeneralGemm final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const std::int32_t input = launch.problem().operand(HOTPLAN_GEMM_A).dtype;
    const std::int32_t output = launch.problem().operand(HOTPLAN_GEMM_OUT).dtype;
    const Arguments args = read_arguments(launch);
    launch_kernel(select_kernel(input, output != input), capped_grid(args.tiles), kThreads,
                  launch.stream(), args);
  }
};

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& /*problem*/) {
  return sdk::fallback();
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  if (request.preload) {
    // The plan serves every type, not only the request's.
    for (const std::int32_t dtype : kFloatTypes) {
      load_kernel(select_kernel(dtype, false));
      load_kernel(select_kernel(dtype, true));
    }
  }
  return std::make_unique<GeneralGemm>();
}

}  // namespace

const Algorithm gemm::kGeneral{
    HOTPLAN_OP_GEMM, device_table::kGeneralCandidate, HOTPLAN_REACH_FAMILY, judge, build,
    &support::kGemm};

}  // namespace hotplan::cuda
