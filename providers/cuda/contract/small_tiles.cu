// Small products, of a contraction or a gemm: tiles of 32 x 32, so that even one of a few hundred
// rows spreads over the GPU. It has gemm's whole epilogue, and uses no tensor cores.
#include <algorithm>
#include <cmath>
#include <memory>

#include "common/cuda/activation.cuh"
#include "common/cuda/launch.cuh"
#include "common/cuda/numeric.cuh"
#include "common/gemm_as_contraction.hpp"
#include "common/rates.hpp"
#include "cuda/contract/algorithms.hpp"
#include "cuda/contract/tiling.hpp"
#include "cuda/gemm/algorithms.hpp"

namespace hotplan::cuda::contract {
namespace {

using contraction::Groups;
using contraction::Indices;
using contraction::kA;
using contraction::kB;
using contraction::kC;
using contraction::kOut;

// The threads form a square, and each has 2 x 2 sums.
constexpr int kTile = 32;
constexpr int kThreadsPerRow = kTile / 2;
constexpr int kThreads = kThreadsPerRow * kThreadsPerRow;
constexpr int kTileK = 64;
constexpr int kLoads = kTile * kTileK / kThreads;

struct Arguments {
  const void* inputs[2];
  const void* c;  // Null if it must not be read.
  const void* bias;
  void* out;
  double alpha, beta;
  int bias_row_stride, bias_column_stride;
  std::int32_t activation;
  bool wider_output;
  bool along_k[2];  // Whether neighbouring threads read that input along k.
  Divisor row_tiles, column_tiles;
  AxisRange m, n, k, batch;
  Axis axes[kMaxAxes];
};

/// Of the `number`th combination of the range's axes.
__device__ int offset_in(int operand, const Arguments& args, AxisRange range,
                         std::uint32_t number) {
  int offset = 0;
#pragma unroll 1
  for (int at = range.first; at < range.last; ++at) {
    offset += args.axes[at].extent.peel(number) * args.axes[at].strides[operand];
  }
  return offset;
}

/// Where a tile's rows or columns, or a k-tile's steps of k, lie in one operand.
__device__ int checked_offset(int operand, const Arguments& args, AxisRange range,
                              std::uint32_t number) {
  return number < range.count ? offset_in(operand, args, range, number) : kOutOfBounds;
}

template <class Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real of[2];
};

template <class Real>
struct SharedMemory {
  alignas(16) Real k_tiles[2][kTileK][kTile + 2];
  int lanes[2][kTile];
  int steps[2][2][kTileK];  // for the even and the odd k-tiles
  int c[2][kTile];
  int out[2][kTile];
};

/// Moves one input's k-tiles to shared memory. A k-tile passes through registers, so that loading
/// the next one overlaps the arithmetic.
template <class Element>
class TileLoader {
 public:
  __device__ TileLoader(const Element* origin, bool along_k) : origin_(origin), along_k_(along_k) {}

  __device__ void fetch(const int* lanes, const int* steps) {
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      const int across = lanes[lane(load)];
      const int down = steps[step(load)];
      fragment_[load] = across != kOutOfBounds && down != kOutOfBounds ? origin_[across + down]
                                                                       : narrow<Element>(0);
    }
  }

  __device__ void store_shared(Accumulator<Element> (&k_tile)[kTileK][kTile + 2]) const {
#pragma unroll
    for (int load = 0; load < kLoads; ++load)
      k_tile[step(load)][lane(load)] = widen(fragment_[load]);
  }

 private:
  __device__ int lane(int load) const {
    return along_k_ ? threadIdx.x / kTileK + load * (kThreads / kTileK) : threadIdx.x % kTile;
  }
  __device__ int step(int load) const {
    return along_k_ ? threadIdx.x % kTileK : threadIdx.x / kTile + load * (kThreads / kTile);
  }

  const Element* origin_;
  bool along_k_;
  Element fragment_[kLoads];
};

template <class Out>
__device__ void epilogue(const Arguments& args, int at_c, int at_bias, int at_out,
                         Accumulator<Out> sum) {
  using Real = Accumulator<Out>;
  Real value = static_cast<Real>(args.alpha) * sum;
  if (const auto* c = static_cast<const Out*>(args.c)) {
    value += static_cast<Real>(args.beta) * widen(c[at_c]);
  }
  if (const auto* bias = static_cast<const Out*>(args.bias)) value += widen(bias[at_bias]);
  static_cast<Out*>(args.out)[at_out] = narrow<Out>(activate(args.activation, value));
}

template <class Element>
__global__ void __launch_bounds__(kThreads) small_tiles(const __grid_constant__ Arguments args) {
  using Real = Accumulator<Element>;
  __shared__ SharedMemory<Real> shared;
  std::uint32_t matrix = blockIdx.x;
  const int first_column = args.column_tiles.peel(matrix) * kTile;
  const int first_row = args.row_tiles.peel(matrix) * kTile;

  const auto locate_steps = [&](int k_tile) {
    if (threadIdx.x >= 2 * kTileK) return;
    const int input = threadIdx.x / kTileK;
    const int step = threadIdx.x % kTileK;
    shared.steps[k_tile % 2][input][step] =
        checked_offset(input, args, args.k, k_tile * kTileK + step);
  };
  locate_steps(0);
  if (const int position = kThreads - 1 - threadIdx.x; position < 2 * kTile) {
    const int side = position / kTile;
    const int lane = position % kTile;
    const AxisRange range = side == kA ? args.m : args.n;
    const int number = (side == kA ? first_row : first_column) + lane;
    shared.lanes[side][lane] = checked_offset(side, args, range, number);
    shared.c[side][lane] = checked_offset(kC, args, range, number);
    shared.out[side][lane] = checked_offset(kOut, args, range, number);
  }
  const auto loader = [&](int input) {
    return TileLoader<Element>(static_cast<const Element*>(args.inputs[input]) +
                                   offset_in(input, args, args.batch, matrix),
                               args.along_k[input]);
  };
  TileLoader<Element> a = loader(kA);
  TileLoader<Element> b = loader(kB);
  const auto fetch = [&](int k_tile) {
    a.fetch(shared.lanes[kA], shared.steps[k_tile % 2][kA]);
    b.fetch(shared.lanes[kB], shared.steps[k_tile % 2][kB]);
  };
  __syncthreads();

  const int row = threadIdx.x / kThreadsPerRow * 2;
  const int column = threadIdx.x % kThreadsPerRow * 2;
  Real sums[2][2] = {};
  fetch(0);
  for (int k_tile = 0, left = args.k.count; left > 0; ++k_tile, left -= kTileK) {
    if (k_tile > 0) __syncthreads();
    a.store_shared(shared.k_tiles[kA]);
    b.store_shared(shared.k_tiles[kB]);
    if (left > kTileK) locate_steps(k_tile + 1);
    __syncthreads();
    if (left > kTileK) fetch(k_tile + 1);
    constexpr int kUnrolled = 8;
    for (int first = 0; first < min(left, kTileK); first += kUnrolled) {
#pragma unroll
      for (int step = first; step < first + kUnrolled; ++step) {
        const auto rows = *reinterpret_cast<const Pair<Real>*>(&shared.k_tiles[kA][step][row]);
        const auto columns =
            *reinterpret_cast<const Pair<Real>*>(&shared.k_tiles[kB][step][column]);
#pragma unroll
        for (int at = 0; at < 4; ++at) sums[at / 2][at % 2] += rows.of[at / 2] * columns.of[at % 2];
      }
    }
  }

  const int batch_c = offset_in(kC, args, args.batch, matrix);
  const int batch_out = offset_in(kOut, args, args.batch, matrix);
#pragma unroll
  for (int at = 0; at < 4; ++at) {
    const int i = row + at / 2;
    const int j = column + at % 2;
    if (shared.out[kA][i] == kOutOfBounds || shared.out[kB][j] == kOutOfBounds) continue;
    const int at_c = batch_c + shared.c[kA][i] + shared.c[kB][j];
    const int at_bias =
        (first_row + i) * args.bias_row_stride + (first_column + j) * args.bias_column_stride;
    const int at_out = batch_out + shared.out[kA][i] + shared.out[kB][j];
    if (sizeof(Element) < sizeof(Real) && args.wider_output) {
      epilogue<Real>(args, at_c, at_bias, at_out, sums[at / 2][at % 2]);
    } else {
      epilogue<Element>(args, at_c, at_bias, at_out, sums[at / 2][at % 2]);
    }
  }
}

using Kernel = void (*)(Arguments);

Kernel kernel_for(const sdk::Problem& problem) {
  return with_float_type(problem.operand(kA).dtype, []<class Element>(Element /*type*/) -> Kernel {
    return small_tiles<Element>;
  });
}

bool is_gemm(const sdk::Problem& problem) { return problem.op() == HOTPLAN_OP_GEMM; }
int out_slot(const sdk::Problem& problem) { return is_gemm(problem) ? HOTPLAN_GEMM_OUT : kOut; }

/// Neighbouring threads write neighbouring columns.
Groups oriented(const sdk::Problem& problem) {
  Groups groups = contraction::groups_of_product(problem);
  if (!groups.m.empty() &&
      (groups.n.empty() || groups.m[0].distance(kOut) < groups.n[0].distance(kOut))) {
    groups.swap_inputs();
  }
  return groups;
}

std::int64_t tiles_along(const Indices& side) { return ceil_div(side.volume(), kTile); }

class SmallTilesPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const sdk::Problem problem = launch.problem();
    const Groups groups = oriented(problem);
    // Both ops have a, b, c, alpha and beta in the same slots.
    const double beta = launch.scalar(HOTPLAN_CONTRACT_BETA);
    Arguments args{};
    args.inputs[kA] = launch.buffer(groups.swapped ? kB : kA);
    args.inputs[kB] = launch.buffer(groups.swapped ? kA : kB);
    args.c = beta == 0 ? nullptr : launch.buffer(kC);
    args.out = launch.buffer(out_slot(problem));
    args.alpha = launch.scalar(HOTPLAN_CONTRACT_ALPHA);
    args.beta = beta;
    args.wider_output = problem.operand(out_slot(problem)).dtype != problem.operand(kA).dtype;
    if (is_gemm(problem)) {
      args.activation = static_cast<std::int32_t>(problem.option(HOTPLAN_GEMM_ACTIVATION));
      args.bias = launch.buffer(HOTPLAN_GEMM_BIAS);
    }
    if (args.bias != nullptr) {
      (groups.swapped ? args.bias_row_stride : args.bias_column_stride) =
          static_cast<int>(problem.operand(HOTPLAN_GEMM_BIAS).strides[0]);
    }
    for (const int input : {kA, kB}) {
      const Indices& side = input == kA ? groups.m : groups.n;
      args.along_k[input] = side.empty() || (!groups.k.empty() &&
                                             groups.k[0].distance(input) < side[0].distance(input));
    }
    args.row_tiles = Divisor(tiles_along(groups.m));
    args.column_tiles = Divisor(tiles_along(groups.n));
    int axis_count = 0;
    args.m = append_axes(groups.m, args.axes, axis_count);
    args.n = append_axes(groups.n, args.axes, axis_count);
    args.k = append_axes(groups.k, args.axes, axis_count);
    args.batch = append_axes(groups.batch, args.axes, axis_count);
    launch_kernel(kernel_for(problem),
                  args.row_tiles.value * args.column_tiles.value * args.batch.count, kThreads,
                  launch.stream(), args);
  }
};

double estimate_seconds(const sdk::Problem& problem, const Groups& groups, int multiprocessors) {
  constexpr double kSecondsPerTile = 3e-7;
  constexpr double kSecondsPerWait = 4e-7;
  const int bytes = sdk::element_size(problem.operand(kA).dtype);
  const double per_step = bytes == 8 ? 1.7e-8 : 1.2e-8;
  const auto depth = static_cast<double>(groups.k.volume());
  const auto tiles =
      static_cast<double>(tiles_along(groups.m) * tiles_along(groups.n) * groups.batch.volume());
  const double one_tile = kSecondsPerTile + (depth * per_step);
  const double arithmetic = std::max(std::ceil(tiles / multiprocessors) * one_tile,
                                     one_tile + (std::ceil(depth / kTileK) * kSecondsPerWait));
  const double memory = (groups.elements(kA) + groups.elements(kB) + groups.elements(kOut)) *
                        bytes / (0.7 * rates::kGpu.bytes_per_second);
  return rates::kGpu.launch_seconds + rates::overlapped(arithmetic, memory);
}

const char* refusal(const Environment& /*environment*/, const sdk::Problem& problem) {
  return why_too_large(problem, oriented(problem));
}

sdk::Verdict judge(const Environment& environment, const sdk::Problem& problem) {
  // The estimate takes reads to be in runs, which only a gemm's are sure to be.
  constexpr double kLongestContraction = 2e-5;
  const Groups groups = oriented(problem);
  const double seconds = estimate_seconds(problem, groups, environment.multiprocessors);
  if (!is_gemm(problem) && seconds > kLongestContraction) {
    return {.grade = HOTPLAN_GRADE_ADEQUATE, .estimate = seconds};
  }
  return {.grade = HOTPLAN_GRADE_PREFERRED, .estimate = seconds};
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  if (request.preload) load_kernel(kernel_for(request.problem));
  return std::make_unique<SmallTilesPlan>();
}

}  // namespace

const Algorithm kDirect32x32{
    HOTPLAN_OP_CONTRACT, "direct_32x32", HOTPLAN_REACH_BUCKET, judge, build,
    &support::kContract, refusal};

}  // namespace hotplan::cuda::contract

namespace hotplan::cuda::gemm {

const Algorithm kDirect32x32{HOTPLAN_OP_GEMM,  "direct_32x32",  HOTPLAN_REACH_BUCKET,
                             contract::judge,  contract::build, &support::kGemm,
                             contract::refusal};

}  // namespace hotplan::cuda::gemm
