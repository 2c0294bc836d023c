#include "cuda/attention/merge.hpp"

#include <algorithm>
#include <bit>

#include "common/cuda/launch.cuh"
#include "cuda/attention/partial.cuh"

namespace hotplan::cuda::attention {
namespace {

constexpr int kThreads = 256;
constexpr int kMostLanes = 16;

struct Work {
  Arguments args;
  Schedule schedule;
};

/// A thread takes 4 columns of a row. Where threads are to spare, several lanes share the splits,
/// so that their loads overlap.
template <class Element>
__global__ void __launch_bounds__(kThreads) merge_splits(const __grid_constant__ Work work) {
  const Arguments& args = work.args;
  const Schedule& schedule = work.schedule;
  pdl_launch_dependents();
  const int rows = static_cast<int>(args.rows());
  const int set_rows = static_cast<int>(args.groups) * rows;
  const int quads = schedule.partials.width / 4;
  const int threads = gridDim.x * kThreads;
  const bool listed = schedule.splits != nullptr;
  if (listed) pdl_wait();
  const int items =
      (listed ? schedule.counts->split_sequences : static_cast<int>(args.batch)) * set_rows * quads;
  const int most_splits = listed ? schedule.counts->most_splits : schedule.uniform_splits;
  int shift = 0;
  while (1 << shift < min(most_splits, kMostLanes) && items << shift + 1 <= threads) ++shift;
  const int items_of_warp = kWarpSize >> shift;
  const int lane = threadIdx.x % kWarpSize;
  for (int first = (blockIdx.x * kThreads + threadIdx.x) / kWarpSize * items_of_warp; first < items;
       first += threads >> shift) {
    const int item = min(first + lane % items_of_warp, items - 1);
    const int column = item % quads * 4;
    const int row = item / quads % set_rows;
    const int sequence = item / quads / set_rows;
    const Split split =
        listed ? schedule.split_sequences[sequence] : schedule.split(sequence * most_splits);
    const HeadGroup<int> group(args, split.batch, row / rows, 0);
    const int own_row = row % rows;
    Element* const out = group.row<Element>(args.out, own_row);
    pdl_wait();
    const Partial partial = Partial::merged(schedule.partials, split.first_partial * set_rows + row,
                                            set_rows, split.count, column, shift);
    if (lane < items_of_warp && first + lane < items)
      partial.finish(args, group, own_row, out, column);
  }
}

auto kernel_for(std::int32_t dtype) {
  return with_type_up_to_f32(dtype, []<class Element>(Element) { return &merge_splits<Element>; });
}

}  // namespace

Merge::Merge(std::int32_t dtype, int multiprocessors)
    : multiprocessors_(multiprocessors), pdl_(supports_pdl(kernel_for(dtype))) {}

void Merge::launch(const Arguments& args, const Schedule& schedule, void* stream) const {
  const bool listed = schedule.splits != nullptr;
  const std::int64_t lanes =
      listed ? kMostLanes
             : std::min<int>(std::bit_ceil<unsigned>(schedule.uniform_splits), kMostLanes);
  const std::int64_t threads =
      args.batch * args.groups * args.rows() * schedule.partials.width / 4 * lanes;
  // Most often the device has split few sequences, or none.
  const std::int64_t most_blocks = (listed ? 2 : 4) * multiprocessors_;
  launch_kernel(kernel_for(args.dtype),
                capped_grid(std::min(ceil_div(threads, kThreads), most_blocks)), kThreads, stream,
                {args, schedule}, 0, {.pdl = pdl_});
}

}  // namespace hotplan::cuda::attention
