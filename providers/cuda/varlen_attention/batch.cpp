#include "cuda/varlen_attention/batch.hpp"

#include <algorithm>
#include <limits>

namespace hotplan::cuda::attention::varlen {
namespace {

/// No length passes this, and the product of two cannot overflow.
constexpr std::int64_t kLongest = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kMostDivisor = 1 << 30;

Operand strides_of(const sdk::Problem& problem, std::uint32_t slot) {
  if (!problem.has(slot)) return {};
  const hotplan_layout& layout = problem.operand(slot);
  const std::int64_t* const strides = layout.strides;
  if (layout.rank == 4) return {nullptr, strides[0], strides[2], strides[1], strides[3]};
  return {nullptr, 0, strides[1], strides[0], layout.rank == 3 ? strides[2] : 0};
}

Indices indices_of(const sdk::Launch& launch, std::uint32_t slot) {
  if (!launch.problem().has(slot)) return {};
  const hotplan_layout& layout = launch.problem().operand(slot);
  return {launch.buffer<const std::int32_t>(slot), layout.strides[layout.rank - 1]};
}

}  // namespace

Batch read_shape(const sdk::Problem& problem) {
  Batch args{};
  args.q = strides_of(problem, HOTPLAN_VARLEN_Q);
  args.k = strides_of(problem, HOTPLAN_VARLEN_K);
  args.v = strides_of(problem, HOTPLAN_VARLEN_V);
  args.out = strides_of(problem, HOTPLAN_VARLEN_OUT);
  args.lse = strides_of(problem, HOTPLAN_VARLEN_LSE);
  args.dtype = problem.operand(HOTPLAN_VARLEN_Q).dtype;
  args.float8 = problem.operand(HOTPLAN_VARLEN_K).dtype == HOTPLAN_DTYPE_F8_E4M3;
  args.alignment = row_alignment(
      problem, {HOTPLAN_VARLEN_Q, HOTPLAN_VARLEN_K, HOTPLAN_VARLEN_V, HOTPLAN_VARLEN_OUT});
  args.batch = args.groups_per_k_head = args.groups_per_v_head = 1;
  args.groups = problem.size(HOTPLAN_VARLEN_KV_HEADS);
  args.group_size = problem.size(HOTPLAN_VARLEN_HEADS) / args.groups;
  args.by_group_size = Divisor(std::min(args.group_size, kMostDivisor));
  args.sequences = problem.size(HOTPLAN_VARLEN_SEQUENCES);
  args.queries = problem.size(HOTPLAN_VARLEN_TOKENS);
  args.depth = problem.size(HOTPLAN_VARLEN_D_QK);
  args.value_depth = problem.size(HOTPLAN_VARLEN_D_V);

  PageTable& table = args.table;
  args.paged = problem.has(HOTPLAN_VARLEN_PAGE_TABLE);
  table.pages =
      static_cast<std::uint32_t>(std::min(problem.size(HOTPLAN_VARLEN_PAGES), kLongest + 1));
  table.page_size = problem.size(args.paged ? HOTPLAN_VARLEN_PAGE_SIZE : HOTPLAN_VARLEN_KV_TOKENS);
  table.by_page_size = Divisor(std::clamp<std::int64_t>(table.page_size, 1, kMostDivisor));
  args.keys = table.page_size;
  if (args.paged) {
    table.row_stride = problem.operand(HOTPLAN_VARLEN_PAGE_TABLE).strides[0];
    args.keys = std::min(problem.size(HOTPLAN_VARLEN_MOST_PAGES), kLongest) *
                std::min(table.page_size, kLongest);
  }
  read_band(args, problem);
  return args;
}

Batch read_batch(const sdk::Launch& launch) {
  Batch args = read_shape(launch.problem());
  args.q.data = launch.buffer(HOTPLAN_VARLEN_Q);
  args.k.data = launch.buffer(HOTPLAN_VARLEN_K);
  args.v.data = launch.buffer(HOTPLAN_VARLEN_V);
  args.out.data = launch.buffer(HOTPLAN_VARLEN_OUT);
  args.lse.data = launch.buffer(HOTPLAN_VARLEN_LSE);
  args.bounds = {indices_of(launch, HOTPLAN_VARLEN_Q_STARTS),
                 indices_of(launch, HOTPLAN_VARLEN_KV_STARTS),
                 indices_of(launch, HOTPLAN_VARLEN_KV_LENGTHS)};
  args.table.first_row = indices_of(launch, HOTPLAN_VARLEN_PAGE_TABLE);
  read_softmax(args, launch, HOTPLAN_VARLEN_SINKS, launch.scalar(HOTPLAN_VARLEN_K_SCALE),
               launch.scalar(HOTPLAN_VARLEN_V_SCALE));
  return args;
}

const char* tensor_core_refusal(const Batch& shape) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 28;
  if (shape.keys == 0 || shape.table.pages == 0) return "there are no keys";
  if (shape.value_depth == 0) return "v has no columns";
  if ((shape.depth > 1 && (shape.q.column_stride != 1 || shape.k.column_stride != 1)) ||
      (shape.value_depth > 1 && (shape.v.column_stride != 1 || shape.out.column_stride != 1))) {
    return "the rows of q, k, v and out are not all contiguous";
  }
  if (shape.float8 && (shape.dtype == HOTPLAN_DTYPE_F32 || shape.alignment < 4))
    return "an FP8 cache needs 16-bit queries, and rows that start and end on multiples of 4 bytes";
  if (shape.dtype == HOTPLAN_DTYPE_F32 && std::max(shape.depth, shape.value_depth) > 256)
    return "a head size is above 256 in f32";
  if (shape.alignment < 16 && std::max(shape.depth, shape.value_depth) > 128)
    return "a head size above 128 needs rows that start and end on multiples of 16 bytes";
  if (shape.depth > 576 || shape.value_depth > 512) return "d_qk is above 576, or d_v above 512";
  if (std::max({shape.keys, shape.sequences, shape.queries * shape.heads()}) >= kLimit)
    return "it has 2^28 keys, sequences or queries in all, or more";
  return nullptr;
}

}  // namespace hotplan::cuda::attention::varlen
