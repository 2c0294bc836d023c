// A gemm on mma.sync and cp.async. An MMA's 16 rows are columns of b, and its 8 columns rows of a.
#pragma once

#include <type_traits>
#include <utility>

#include "cuda/gemm/portable/launcher.hpp"
#include "cuda/gemm/portable/work.cuh"

namespace hotplan::cuda::gemm::portable {

template <class A, class B, bool BAlongK, int Columns, int Rows, int Stages>
class Block {
  using Element = std::conditional_t<sizeof(A) == 1, __half, A>;
  using ATile = Operand<A, true, Rows>;
  using BTile = Operand<B, BAlongK, Columns>;
  static constexpr int kStageBytes = ATile::kBytes + BTile::kBytes;
  static constexpr int kPitch = staged_pitch(Columns);
  static constexpr int kWarpsDown = Rows == 16 ? 1 : 2;
  static constexpr int kWarpRows = Rows / kWarpsDown;
  static constexpr int kWarpColumns = Columns * kWarpsDown / 4;
  using Sums = float[kWarpColumns / 16][kWarpRows / 8][4];

 public:
  static constexpr int kSharedBytes = std::max(Stages * kStageBytes, Rows* kPitch);

  __device__ Block(const Work& work, const Tile& tile)
      : work_(work), tile_(tile), shared_(shared_address(dynamic_shared_memory<char>())) {}

  __device__ void run(int number) const {
    Sums sums = {};
    if (!tile_.blank()) sum(sums);
    __syncthreads();
    stage(sums);
    __syncthreads();
    if (work_.splits == 1) {
      finish_rows(work_.epilogue, tile_, Columns, threadIdx.x, kThreads, StagedRows{shared_});
    } else {
      auto* const to = reinterpret_cast<uint4*>(work_.partial_sums(number, blockIdx.y));
      for (int at = threadIdx.x; at < (tile_.rows + 1) / 2 * 2 * kPitch / 16; at += kThreads) {
        to[at] = load_shared_chunk(shared_ + at * 16);
      }
    }
    __syncthreads();
  }

 private:
  __device__ static int first_row() { return threadIdx.x / kWarpSize % kWarpsDown * kWarpRows; }
  __device__ static int first_column() {
    return threadIdx.x / kWarpSize / kWarpsDown * kWarpColumns;
  }

  __device__ void sum(Sums& sums) const {
    const Epilogue& epilogue = work_.epilogue;
    const Lanes a{reinterpret_cast<char*>(element_of<A>(work_.a, tile_.batch, tile_.first_row, 0)),
                  work_.a.row_stride, tile_.rows, 0};
    const Lanes b{
        reinterpret_cast<char*>(element_of<B>(work_.b, tile_.batch, 0, tile_.first_column)),
        BAlongK ? work_.b.column_stride : work_.b.row_stride, epilogue.n - tile_.first_column,
        epilogue.gated ? epilogue.n : 0};
    const unsigned steps = (work_.length + kStepLength - 1) / kStepLength;
    const int first = steps * blockIdx.y / gridDim.y;
    const int last = steps * (blockIdx.y + 1) / gridDim.y;
    const auto copy = [&](int step, int stage) {
      if (step < last) {
        const std::uint32_t to = shared_ + stage * kStageBytes;
        BTile::copy(to, b, step * kStepLength, work_.length);
        ATile::copy(to + BTile::kBytes, a, step * kStepLength, work_.length);
      }
      cp_async_commit();
    };
#pragma unroll 1
    for (int stage = 0; stage < Stages - 1; ++stage) copy(first + stage, stage);
#pragma unroll 1
    for (int step = first, stage = 0; step < last; ++step) {
      cp_async_wait<Stages - 2>();
      __syncthreads();
      multiply(sums, shared_ + stage * kStageBytes,
               [&] { copy(step + Stages - 1, stage == 0 ? Stages - 1 : stage - 1); });
      stage = stage == Stages - 1 ? 0 : stage + 1;
    }
  }

  /// The next copies start once the tensor cores have work.
  template <class Copy>
  __device__ static void multiply(Sums& sums, std::uint32_t stage, const Copy& copy) {
#pragma unroll
    for (int slice = 0; slice < kStepLength / 16; ++slice) {
      std::uint32_t a[kWarpRows / 16][4];
#pragma unroll
      for (int row = 0; row < kWarpRows / 16; ++row) {
        ATile::template read<Element, false>(a[row], stage + BTile::kBytes, first_row() + 16 * row,
                                             slice);
      }
#pragma unroll
      for (int column = 0; column < kWarpColumns / 16; ++column) {
        std::uint32_t b[4];
        BTile::template read<Element, true>(b, stage, first_column() + 16 * column, slice);
#pragma unroll
        for (int row = 0; row < kWarpRows / 8; ++row) {
          mma<Element>(sums[column][row], b, a[row / 2][row % 2 * 2], a[row / 2][row % 2 * 2 + 1]);
        }
      }
      if (slice == 0) copy();
    }
  }

  __device__ void stage(Sums& sums) const {
#pragma unroll
    for (int column = 0; column < kWarpColumns / 16; ++column) {
      const int first = first_column() + 16 * column;
      ColumnTerms terms[2];
#pragma unroll
      for (int at = 0; at < 2; ++at) {
        const int within = first % (Columns / 2) + threadIdx.x % kWarpSize / 4 + 8 * at;
        terms[at] = load_terms(work_.epilogue, tile_,
                               {work_.epilogue, tile_, Columns / 2, first >= Columns / 2, within},
                               blockIdx.y == 0);
      }
      if constexpr (sizeof(A) == 1) {
        scale_rows<kWarpRows / 8>(work_.epilogue, tile_, first_row(), sums[column]);
      }
#pragma unroll
      for (int row = 0; row < kWarpRows / 8; ++row) {
        stage_fragment(
            shared_ + (first_row() + 8 * row) * kPitch + first * 4 + staged_lane_offset(kPitch),
            kPitch, sums[column][row], terms);
      }
    }
  }

  const Work& work_;
  Tile tile_;
  std::uint32_t shared_;
};

template <class Tiled>
__global__ void __launch_bounds__(kThreads) multiply(const __grid_constant__ Work work) {
  pdl_wait();
  // Blocks that start early crowd onto the idle multiprocessors, which only streaming can afford.
  if (work.shape.rows == 16) pdl_launch_dependents();
  TileOrder::Cursor cursor;
  Tile tile;
  for (int number = blockIdx.x; work.order.find(number, cursor, tile); number += gridDim.x) {
    Tiled(work, tile).run(number);
  }
}

template <class A, class B, bool BAlongK>
Kernels kernels_of() {
  return []<int... Index>(std::integer_sequence<int, Index...>) {
    const auto kernel = []<class Tiled>(std::type_identity<Tiled>) {
      return Kernel{multiply<Tiled>, Tiled::kSharedBytes};
    };
    return Kernels{
        kernel(std::type_identity<Block<A, B, BAlongK, kTileShapes[Index].columns,
                                        kTileShapes[Index].rows, kTileShapes[Index].stages>>{})...};
  }(std::make_integer_sequence<int, tile_shapes_for(sizeof(B), BAlongK)>{});
}

template <class A, class B>
Kernels kernels_of(const Shape& shape) {
  return shape.b_along_k ? kernels_of<A, B, true>() : kernels_of<A, B, false>();
}

template <class Element>
Kernels kernels_beside(const Shape& shape) {
  return shape.b_dtype == HOTPLAN_DTYPE_F8_E4M3 ? kernels_of<Element, Float8>(shape)
                                                : kernels_of<Element, Element>(shape);
}

}  // namespace hotplan::cuda::gemm::portable
