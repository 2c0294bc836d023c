// The general path of varlen_attention. Each sequence and head group gets the same number of
// blocks, which take its tiles of rows in turn. So nothing is scheduled, and no workspace is
// needed.
#include <algorithm>
#include <limits>
#include <memory>

#include "common/device_table.hpp"
#include "cuda/attention/algorithms.hpp"
#include "cuda/attention/general.cuh"

namespace hotplan::cuda::attention {
namespace general {
namespace {

/// Enough to fill a GPU when one sequence has most of the rows, while idle blocks still cost
/// little.
constexpr Index kMostBlocks = 1 << 14;

struct Indices {
  const std::int32_t* data;  ///< Null if absent.
  Index stride;

  __device__ Index operator[](Index at) const { return data[at * stride]; }
};

struct VarlenWork {
  /// As of one batch entry that has all tokens, and the most keys that a sequence can have.
  Arguments whole;
  SoftmaxOptions options;
  Pages pages;  ///< Of the first sequence.
  Index table_row_stride;
  Indices q_starts;
  Indices kv_starts;
  Indices lengths;
  Index sequences;
  Index blocks_per_group;
  bool paged;  ///< Also with an empty table, whose address may be null.
};

__device__ Index clamped(Index value, Index least, Index most) {
  return max(least, min(value, most));
}

/// The largest start so far. A block asks in ascending order, and so reads q_starts once at most.
class QueryStarts {
 public:
  /// Every lane of the warp takes part.
  __device__ Index at(const VarlenWork& work, Index sequence) {
    for (Index index = next_ + threadIdx.x % kWarpSize; index <= sequence; index += kWarpSize) {
      largest_ = max(largest_, static_cast<int>(work.q_starts[index]));
    }
    next_ = sequence + 1;
#pragma unroll
    for (int bits = 1; bits < kWarpSize; bits *= 2) {
      largest_ = max(largest_, __shfl_xor_sync(kAllLanes, largest_, bits));
    }
    return min(Index{largest_}, work.whole.queries);
  }

 private:
  Index next_ = 0;
  int largest_ = 0;
};

template <class Element>
__device__ void clear_padding(const VarlenWork& work, QueryStarts& starts) {
  constexpr Index kMostClearing = 512;
  if (blockIdx.x >= kMostClearing) return;
  const Arguments& args = work.whole;
  const Operand& lse = work.options.lse;
  const Index before = clamped(work.q_starts[0], 0, args.queries);
  const Index after = starts.at(work, work.sequences);
  const Index heads = args.groups * args.group_size;
  for (Index item = blockIdx.x; item < (before + args.queries - after) * heads;
       item += min(Index{gridDim.x}, kMostClearing)) {
    const Index head = item % heads;
    const Index token = item / heads < before ? item / heads : item / heads - before + after;
    for (Index column = threadIdx.x; column < args.value_depth; column += kThreads) {
      static_cast<Element*>(
          args.out.data)[token * args.out.row_stride + head * args.out.head_stride +
                         column * args.out.column_stride] = narrow<Element>(0);
    }
    if (lse.data != nullptr && threadIdx.x == 0) {
      static_cast<float*>(lse.data)[token * lse.row_stride + head * lse.head_stride] = -INFINITY;
    }
  }
}

__device__ void skip_rows(Operand& operand, Index rows, int element_bytes) {
  if (operand.data == nullptr) return;
  operand.data = static_cast<char*>(operand.data) + rows * operand.row_stride * element_bytes;
}

__host__ __device__ Index task_count(const VarlenWork& work) {
  return work.sequences * work.blocks_per_group * work.whole.groups * column_tiles(work.whole);
}

template <class Element>
__device__ void run_task(const VarlenWork& work, Index task, QueryStarts& starts, Shared& shared) {
  Arguments args = work.whole;
  const Index first_column = task % column_tiles(args) * kColumns;
  task /= column_tiles(args);
  const Index group = task % args.groups;
  const Index first_tile = task / args.groups % work.blocks_per_group;
  const Index sequence = task / args.groups / work.blocks_per_group;

  const Index first_query = starts.at(work, sequence);
  args.queries = clamped(work.q_starts[sequence + 1], first_query, args.queries) - first_query;
  SoftmaxOptions options = work.options;
  skip_rows(args.q, first_query, sizeof(Element));
  skip_rows(args.out, first_query, sizeof(Element));
  skip_rows(options.lse, first_query, sizeof(float));

  Pages pages = work.pages;
  if (!work.paged) {
    Index first_key = first_query;
    Index end = first_query + args.queries;
    if (work.kv_starts.data != nullptr) {
      first_key = clamped(work.kv_starts[sequence], 0, args.keys);
      end = clamped(work.kv_starts[sequence + 1], first_key, args.keys);
    }
    args.keys = end - first_key;
    skip_rows(args.k, first_key, pages.float8 ? 1 : sizeof(Element));
    skip_rows(args.v, first_key, pages.float8 ? 1 : sizeof(Element));
  } else if (pages.table != nullptr) {
    pages.table += sequence * work.table_row_stride;
  }
  if (work.lengths.data != nullptr) args.keys = clamped(work.lengths[sequence], 0, args.keys);

  for (Index tile = ceil_div(args.rows(), kTile) - 1 - first_tile; tile >= 0;
       tile -= work.blocks_per_group) {
    Block<Element>(args, options, pages, shared, {args, 0, group, args.keys}, tile * kTile,
                   first_column)
        .run();
  }
}

template <class Element>
__global__ void __launch_bounds__(kThreads) varlen(const __grid_constant__ VarlenWork work) {
  __shared__ Shared shared;
  QueryStarts starts;
  for (Index task = blockIdx.x; task < task_count(work); task += gridDim.x) {
    run_task<Element>(work, task, starts, shared);
  }
  clear_padding<Element>(work, starts);
}

auto select_varlen_kernel(std::int32_t dtype) {
  return with_type_up_to_f32(dtype, []<class Element>(Element) { return &varlen<Element>; });
}

Operand operand_of(const sdk::Launch& launch, std::uint32_t slot) {
  if (!launch.problem().has(slot)) return {};
  const hotplan_layout& layout = launch.problem().operand(slot);
  const std::int64_t* const strides = layout.strides;
  if (layout.rank == 4)
    return {launch.buffer(slot), strides[0], strides[2], strides[1], strides[3]};
  return {launch.buffer(slot), 0, strides[1], strides[0], layout.rank == 3 ? strides[2] : 0};
}

Indices indices_of(const sdk::Launch& launch, std::uint32_t slot) {
  if (!launch.problem().has(slot)) return {};
  return {launch.buffer<const std::int32_t>(slot), launch.problem().operand(slot).strides[0]};
}

Arguments arguments_of(const sdk::Launch& launch) {
  // No length passes this, and the product below cannot overflow.
  constexpr Index kLongest = std::numeric_limits<std::int32_t>::max();
  const sdk::Problem problem = launch.problem();
  Arguments args{};
  args.q = operand_of(launch, HOTPLAN_VARLEN_Q);
  args.k = operand_of(launch, HOTPLAN_VARLEN_K);
  args.v = operand_of(launch, HOTPLAN_VARLEN_V);
  args.out = operand_of(launch, HOTPLAN_VARLEN_OUT);
  args.batch = args.groups_per_k_head = args.groups_per_v_head = 1;
  args.groups = problem.size(HOTPLAN_VARLEN_KV_HEADS);
  args.group_size = problem.size(HOTPLAN_VARLEN_HEADS) / args.groups;
  args.queries = problem.size(HOTPLAN_VARLEN_TOKENS);
  args.keys = problem.has(HOTPLAN_VARLEN_PAGE_TABLE)
                  ? std::min(problem.size(HOTPLAN_VARLEN_MOST_PAGES), kLongest) *
                        std::min(problem.size(HOTPLAN_VARLEN_PAGE_SIZE), kLongest)
                  : problem.size(HOTPLAN_VARLEN_KV_TOKENS);
  args.depth = problem.size(HOTPLAN_VARLEN_D_QK);
  args.value_depth = problem.size(HOTPLAN_VARLEN_D_V);
  args.causal = static_cast<std::int32_t>(problem.option(HOTPLAN_ATTENTION_CAUSAL));
  const Index window = problem.option(HOTPLAN_ATTENTION_WINDOW);
  args.window = window == 0 ? args.queries + args.keys : window;
  args.dtype = problem.operand(HOTPLAN_VARLEN_Q).dtype;
  args.scale = static_cast<float>(launch.scalar(HOTPLAN_ATTENTION_SCALE) *
                                  launch.scalar(HOTPLAN_VARLEN_K_SCALE));
  return args;
}

VarlenWork work_of(const sdk::Launch& launch) {
  const sdk::Problem problem = launch.problem();
  VarlenWork work{};
  work.whole = arguments_of(launch);
  work.options = {operand_of(launch, HOTPLAN_VARLEN_LSE),
                  read_parameter(launch, HOTPLAN_VARLEN_SINKS), softcap_of(launch),
                  static_cast<float>(launch.scalar(HOTPLAN_VARLEN_V_SCALE))};
  work.pages.float8 = problem.operand(HOTPLAN_VARLEN_K).dtype == HOTPLAN_DTYPE_F8_E4M3;
  work.q_starts = indices_of(launch, HOTPLAN_VARLEN_Q_STARTS);
  work.lengths = indices_of(launch, HOTPLAN_VARLEN_KV_LENGTHS);
  work.kv_starts = indices_of(launch, HOTPLAN_VARLEN_KV_STARTS);
  work.paged = problem.has(HOTPLAN_VARLEN_PAGE_TABLE);
  if (work.paged) {
    const std::int64_t* const strides = problem.operand(HOTPLAN_VARLEN_PAGE_TABLE).strides;
    work.pages.table = launch.buffer<const std::int32_t>(HOTPLAN_VARLEN_PAGE_TABLE);
    work.pages.table_stride = strides[1];
    work.pages.count = problem.size(HOTPLAN_VARLEN_PAGES);
    work.pages.size = problem.size(HOTPLAN_VARLEN_PAGE_SIZE);
    work.table_row_stride = strides[0];
  }
  work.sequences = problem.size(HOTPLAN_VARLEN_SEQUENCES);
  const Index groups = std::max<Index>(work.sequences, 1) * work.whole.groups;
  work.blocks_per_group =
      std::clamp<Index>(kMostBlocks / groups, 1, ceil_div(work.whole.rows(), kTile));
  return work;
}

class VarlenPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const VarlenWork work = work_of(launch);
    // Without sequences there is still the padding.
    const Index blocks = std::clamp(task_count(work), work.blocks_per_group, kMostBlocks);
    launch_kernel(select_varlen_kernel(work.whole.dtype), capped_grid(blocks), kThreads,
                  launch.stream(), work);
  }
};

/// The only kernel for this op, so it covers the family.
sdk::Verdict judge_varlen(const Environment& /*environment*/, const sdk::Problem& /*problem*/) {
  return sdk::adequate();
}

std::unique_ptr<sdk::Plan> build_varlen(const Environment& /*environment*/,
                                        const sdk::BuildRequest& request) {
  if (request.preload) {
    for (const auto dtype : kTypesUpToF32) load_kernel(select_varlen_kernel(dtype));
  }
  return std::make_unique<VarlenPlan>();
}

}  // namespace
}  // namespace general

const Algorithm kVarlenGeneral{HOTPLAN_OP_VARLEN_ATTENTION, device_table::kGeneralCandidate,
                               HOTPLAN_REACH_FAMILY,        general::judge_varlen,
                               general::build_varlen,       &support::kVarlenAttention};

}  // namespace hotplan::cuda::attention
