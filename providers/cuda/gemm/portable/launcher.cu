#include "cuda/gemm/portable/launcher.hpp"

#include <algorithm>

#include "cuda/gemm/portable/work.cuh"

namespace hotplan::cuda::gemm::portable {
namespace {

/// The blocks of a grid's row share a tile.
__global__ void __launch_bounds__(kThreads) add_splits(const __grid_constant__ Work work) {
  pdl_wait();
  pdl_launch_dependents();
  TileOrder::Cursor cursor;
  Tile tile;
  work.order.find(blockIdx.x, cursor, tile);
  const auto load = [&](RowWriter::Quads& quads, int first, int pitch, int half) {
    constexpr int kQuads = 2 * RowWriter::kRows;
#pragma unroll
    for (int quad = 0; quad < kQuads; ++quad) quads[quad / 2][quad % 2] = {};
#pragma unroll 4
    for (int split = 0; split < work.splits; ++split) {
      const char* const from = work.partial_sums(blockIdx.x, split) + first;
#pragma unroll
      for (int quad = 0; quad < kQuads; ++quad) {
        quads[quad / 2][quad % 2].add(
            Quad::of(*reinterpret_cast<const uint4*>(from + quad / 2 * pitch + quad % 2 * half)));
      }
    }
  };
  finish_rows(work.epilogue, tile, work.shape.columns, blockIdx.y * kThreads + threadIdx.x,
              gridDim.y * kThreads, load);
}

Kernels kernels_for(const Shape& shape) {
  if (shape.a_dtype == HOTPLAN_DTYPE_F8_E4M3) return float8_kernels(shape);
  return shape.a_dtype == HOTPLAN_DTYPE_F16 ? f16_kernels(shape) : bf16_kernels(shape);
}

}  // namespace

Launcher::Launcher(const Shape& example, int multiprocessors)
    : kernels_(kernels_for(example)),
      multiprocessors_(multiprocessors),
      pdl_(supports_pdl(add_splits)) {
  for (const Kernel& kernel : kernels_) {
    if (kernel.function != nullptr) allow_shared_memory(kernel.function, kernel.shared_bytes);
  }
}

void Launcher::launch(const Arguments& args, Tiling tiling, void* workspace, void* stream) const {
  constexpr int kBandRows = 1024;
  // A block's search for its groups only goes forwards, so few blocks take many tiles each.
  constexpr int kGroupedBlocksPerMultiprocessor = 24;
  const TileShape shape = kTileShapes.at(tiling.shape);
  const Work work{
      .a = args.a,
      .b = args.b,
      .epilogue = args.epilogue,
      .order = {args, shape.rows, shape.columns / (args.shape.gated ? 2 : 1), kBandRows},
      .shape = shape,
      .length = args.summed_length(),
      .splits = tiling.splits,
      .workspace = static_cast<char*>(workspace)};
  const int tiles = work.order.count();
  const int blocks = args.shape.grouped
                         ? std::min(tiles, kGroupedBlocksPerMultiprocessor * multiprocessors_)
                         : tiles;
  const Kernel& kernel = kernels_.at(tiling.shape);
  launch_kernel(kernel.function, capped_grid(blocks, tiling.splits), kThreads, stream, work,
                kernel.shared_bytes, {.pdl = pdl_});
  if (tiling.splits == 1) return;
  const int rows_per_block = kThreads / (shape.columns / 8) * RowWriter::kRows;
  const std::int64_t rows = std::min<std::int64_t>(shape.rows, args.shape.m);
  launch_kernel(add_splits, capped_grid(tiles, ceil_div(rows, rows_per_block)), kThreads, stream,
                work, 0, {.pdl = pdl_});
}

}  // namespace hotplan::cuda::gemm::portable
