// The general path of varlen_attention. Each sequence and head group gets the same number of
// blocks, which take its tiles of rows in turn. So nothing is scheduled, and no workspace is
// needed.
#include <algorithm>
#include <memory>

#include "common/device_table.hpp"
#include "cuda/attention/general.cuh"
#include "cuda/varlen_attention/algorithms.hpp"
#include "cuda/varlen_attention/sequences.cuh"

namespace hotplan::cuda::attention::varlen {
namespace {

using general::Index;

/// Enough to fill a GPU when one sequence has most of the rows, while idle blocks still cost
/// little.
constexpr Index kMostBlocks = 1 << 14;

struct Work {
  Batch args;
  Index blocks_per_group;
};

/// The largest start so far. A block asks in ascending order, and so reads q_starts once at most.
class QueryStarts {
 public:
  /// Every lane of the warp takes part.
  __device__ Index at(const Batch& args, Index sequence) {
    for (Index index = next_ + threadIdx.x % kWarpSize; index <= sequence; index += kWarpSize)
      largest_ = max(largest_, args.bounds.q_starts[index]);
    next_ = sequence + 1;
    largest_ = __reduce_max_sync(kAllLanes, largest_);
    return min(Index{largest_}, args.queries);
  }

 private:
  Index next_ = 0;
  int largest_ = 0;
};

__host__ __device__ Index task_count(const Work& work) {
  return work.args.sequences * work.blocks_per_group * work.args.groups *
         general::column_tiles(work.args);
}

template <class Element>
__device__ void run_task(const Work& work, Index task, QueryStarts& starts,
                         general::Shared& shared) {
  const Batch& args = work.args;
  const Index first_column = task % general::column_tiles(args) * general::kColumns;
  task /= general::column_tiles(args);
  const Index first_tile = task / args.groups % work.blocks_per_group;
  const Index number = task / args.groups / work.blocks_per_group;
  const Index first_query = starts.at(args, number);
  const Index end = max(first_query, min(Index{args.bounds.q_starts[number + 1]}, args.queries));
  const auto sequence =
      Sequence<Index>::read(args, args.bounds, number, first_query, end - first_query);
  const HeadGroup<Index> group = sequence.group(args, task % args.groups);
  const general::Pages pages{args.paged ? args.table.row(number).data : nullptr,
                             args.table.first_row.stride,
                             args.table.pages,
                             args.table.page_size,
                             sequence.first_key,
                             args.float8};
  for (Index tile = ceil_div(group.rows(), general::kTile) - 1 - first_tile; tile >= 0;
       tile -= work.blocks_per_group) {
    general::Block<Element>(args, pages, shared, group, tile * general::kTile, first_column).run();
  }
}

template <class Element>
__global__ void __launch_bounds__(general::kThreads) attend(const __grid_constant__ Work work) {
  constexpr Index kMostClearing = 512;
  constexpr int kWarps = general::kThreads / kWarpSize;
  __shared__ general::Shared shared;
  QueryStarts starts;
  for (Index task = blockIdx.x; task < task_count(work); task += gridDim.x)
    run_task<Element>(work, task, starts, shared);
  if (blockIdx.x >= kMostClearing) return;
  clear_padding<Element>(work.args, starts.at(work.args, work.args.sequences),
                         blockIdx.x * kWarps + threadIdx.x / kWarpSize,
                         min(Index{gridDim.x}, kMostClearing) * kWarps);
}

auto select_kernel(std::int32_t dtype) {
  return with_type_up_to_f32(dtype, []<class Element>(Element) { return &attend<Element>; });
}

class Plan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Batch args = read_batch(launch);
    const Index groups = std::max<Index>(args.sequences, 1) * args.groups;
    const Work work{
        args, std::clamp<Index>(kMostBlocks / groups, 1, ceil_div(args.rows(), general::kTile))};
    // Without sequences there is still the padding.
    const Index blocks = std::clamp(task_count(work), work.blocks_per_group, kMostBlocks);
    launch_kernel(select_kernel(args.dtype), capped_grid(blocks), general::kThreads,
                  launch.stream(), work);
  }
};

/// Where no size of the family has a better kernel, it may as well cover them all.
sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  return tensor_core_refusal(read_shape(problem)) != nullptr ? sdk::adequate() : sdk::fallback();
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  if (request.preload) {
    for (const auto dtype : kTypesUpToF32) load_kernel(select_kernel(dtype));
  }
  return std::make_unique<Plan>();
}

}  // namespace

const Algorithm kGeneral{HOTPLAN_OP_VARLEN_ATTENTION,
                         device_table::kGeneralCandidate,
                         HOTPLAN_REACH_FAMILY,
                         judge,
                         build,
                         &support::kVarlenAttention};

}  // namespace hotplan::cuda::attention::varlen
