#include "cuda/gemm/hopper/launcher.hpp"

#include <algorithm>
#include <array>

#include "cuda/device/driver.hpp"
#include "cuda/gemm/hopper/work.cuh"
#include "cuda/sm90/mbarrier.cuh"

namespace hotplan::cuda::gemm::hopper {
namespace {

constexpr int kBarrierBytes = 2 * kMostStages * MBarrier::kBytes;

struct Dimension {
  std::int64_t size, stride;
};

/// Contiguous lines of `length` elements, as 16-bit words: FP8 goes in pairs. A box is 128 bytes
/// of `box_lines` lines.
CUtensorMap describe(void* data, int element_bytes, std::int64_t length,
                     const std::array<Dimension, 3>& outer, int box_lines, int promotion,
                     int box_planes = 1) {
  constexpr std::array<cuuint32_t, 4> kSteps{1, 1, 1, 1};
  const std::array<cuuint32_t, 4> box{kPanelColumns, static_cast<cuuint32_t>(box_lines),
                                      static_cast<cuuint32_t>(box_planes), 1};
  std::array<cuuint64_t, 4> sizes{static_cast<cuuint64_t>(length * element_bytes / 2)};
  std::array<cuuint64_t, 3> strides{};
  for (int at = 0; const Dimension& dimension : outer) {
    const bool single = dimension.size == 1 || dimension.stride == 0;
    strides[at++] = single ? 16 : dimension.stride * element_bytes;
    sizes[at] = single ? 1 : dimension.size;
  }
  const Driver* const driver = find_driver();
  if (driver == nullptr) throw std::runtime_error("the driver lacks a function of CUDA 12.0");
  CUtensorMap map;
  driver->check(
      driver->encode_tensor_map(
          &map, CU_TENSOR_MAP_DATA_TYPE_UINT16, sizes.size(), data, sizes.data(), strides.data(),
          box.data(), kSteps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
          promotion == 0 ? CU_TENSOR_MAP_L2_PROMOTION_NONE : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
      "describing a matrix");
  return map;
}

CUtensorMap describe_a(const Arguments& args, int box_rows, int promotion) {
  const Shape& shape = args.shape;
  return describe(
      args.a.data, sdk::element_size(shape.a_dtype), shape.k,
      {Dimension{shape.m, args.a.row_stride}, {1, 0}, {shape.batch, args.a.batch_stride}}, box_rows,
      promotion);
}

/// The two halves of a gated b are a dimension of their own.
CUtensorMap describe_b(const Arguments& args, const Tiling& tiling, int promotion) {
  const Shape& shape = args.shape;
  const Matrix& b = args.b;
  const int columns = tiling.columns / (shape.gated || tiling.multicast == Multicast::b ? 2 : 1);
  const int factors = shape.gated && tiling.multicast != Multicast::b ? 2 : 1;
  const Dimension lines =
      shape.b_along_k ? Dimension{shape.n, b.column_stride} : Dimension{shape.k, b.row_stride};
  return describe(
      b.data, sdk::element_size(shape.b_dtype), shape.b_along_k ? shape.k : shape.n,
      {lines, {shape.gated ? 2 : 1, shape.n * b.column_stride}, {shape.batch, b.batch_stride}},
      shape.b_along_k ? columns : kPanelColumns, promotion, shape.b_along_k ? factors : 1);
}

bool stores_by_tma(const Arguments& args, const Tiling& tiling) {
  const Epilogue& epilogue = args.epilogue;
  const Matrix& out = epilogue.out;
  const auto fits = [](std::int64_t stride) {
    return stride % 8 == 0 && stride >= 0 && stride < kStrideLimit;
  };
  return tiling.splits == 1 && epilogue.c.data == nullptr && epilogue.dtype != HOTPLAN_DTYPE_F32 &&
         out.column_stride == 1 && epilogue.n % 8 == 0 && fits(out.row_stride) &&
         fits(out.batch_stride) && reinterpret_cast<std::uintptr_t>(out.data) % 16 == 0;
}

CUtensorMap describe_out(const Arguments& args) {
  const Shape& shape = args.shape;
  const Matrix& out = args.epilogue.out;
  return describe(out.data, 2, shape.n,
                  {Dimension{shape.m, out.row_stride}, {1, 0}, {shape.batch, out.batch_stride}}, 8,
                  128);
}

int batch_mask(const Matrix& matrix) { return matrix.batch_stride == 0 ? 0 : -1; }

Kernels kernels_for(const Shape& shape) {
  if (shape.a_dtype == HOTPLAN_DTYPE_F8_E4M3) return float8_kernels();
  return shape.a_dtype == HOTPLAN_DTYPE_F16 ? f16_kernels(shape) : bf16_kernels(shape);
}

}  // namespace

Launcher::Launcher(const Shape& example, int multiprocessors)
    : kernels_(kernels_for(example)),
      multiprocessors_(multiprocessors),
      pdl_(supports_pdl(kernels_.small.function)) {
  allow_shared_memory(kernels_.small.function, kMostSharedBytes);
  allow_shared_memory(kernels_.large.function, kMostSharedBytes);
}

void Launcher::launch(const Arguments& args, const Tiling& tiling, void* stream) const {
  const Shape& shape = args.shape;
  const int b_bytes = sdk::element_size(shape.b_dtype);
  const int pair_across = tiling.blocks_across();
  const int cluster_blocks = tiling.cluster_blocks();
  const TileOrder order(args, tiling.rows * tiling.blocks_down(),
                        tiling.columns * pair_across / (shape.gated ? 2 : 1), tiling.band_rows);
  const int clusters = tiling.large && tiling.splits == 1
                           ? std::min(order.count(), multiprocessors_ / cluster_blocks)
                           : order.count();

  // Each block of a pair loads half of the rows, and the swizzle repeats after 8.
  const int a_rows = static_cast<int>(ceil_div(tiling.rows, 16)) * 16;
  const int a_panel_bytes = a_rows * kPanelRowBytes;
  const int stage_bytes = tiling.columns * kPanelRowBytes +
                          a_panel_bytes * (sdk::element_size(shape.a_dtype) / b_bytes);
  const int buffers_bytes = clusters < order.count() ? 2 * kBufferBytes : 0;
  const int steps = static_cast<int>(ceil_div(args.summed_length(), kPanelRowBytes / b_bytes));
  const std::int64_t useful_stages =
      clusters < order.count() ? kMostStages : ceil_div(steps, tiling.splits);
  const int stages = std::clamp(
      static_cast<int>(std::min<std::int64_t>(
          (tiling.shared_bytes - buffers_bytes - kBarrierBytes) / stage_bytes, useful_stages)),
      2, kMostStages);
  const int staged_bytes = static_cast<int>(ceil_div(tiling.rows, kPassRows)) * kPassRows *
                           staged_pitch(std::min(tiling.columns, 128)) *
                           static_cast<int>(ceil_div(tiling.columns, 128));
  const int barriers_offset = std::max(stages * stage_bytes + buffers_bytes, staged_bytes);

  const bool by_tma = stores_by_tma(args, tiling) && tiling.prefetched_steps == 0;
  Work work{.a = describe_a(args, a_rows / pair_across, tiling.promotion),
            .b = describe_b(args, tiling, tiling.promotion),
            .out = by_tma ? describe_out(args) : CUtensorMap{},
            .epilogue = args.epilogue,
            .order = order,
            .cluster_blocks = Divisor(cluster_blocks),
            .splits = Divisor(tiling.splits),
            .stages = Divisor(stages),
            .clusters = clusters,
            .steps = steps,
            .rows = tiling.rows,
            .panels = tiling.columns / kPanelColumns,
            .a_panel_bytes = a_panel_bytes,
            .stage_bytes = stage_bytes,
            .buffers_offset = stages * stage_bytes,
            .barriers_offset = barriers_offset,
            .b_half_columns = shape.gated ? 0 : tiling.columns / 2,
            .b_half_factors = shape.gated ? 1 : 0,
            .panel_columns = {},
            .panel_factors = {},
            .a_batch_mask = batch_mask(args.a),
            .b_batch_mask = batch_mask(args.b),
            .out_batch_mask = batch_mask(args.epilogue.out),
            .multicast = tiling.multicast,
            .stores_by_tma = by_tma};
  const int panels_per_factor = shape.gated ? work.panels / 2 : work.panels;
  for (int panel = 0; panel < work.panels; ++panel) {
    work.panel_columns[panel] = panel % panels_per_factor * kPanelColumns;
    work.panel_factors[panel] = panel / panels_per_factor;
  }
  const Kernel& kernel = tiling.large ? kernels_.large : kernels_.small;
  launch_kernel(kernel.function, clusters * cluster_blocks, kernel.threads, stream, work,
                barriers_offset + kBarrierBytes,
                {.pdl = pdl_, .cluster_size = static_cast<unsigned>(cluster_blocks)});
}

}  // namespace hotplan::cuda::gemm::hopper
