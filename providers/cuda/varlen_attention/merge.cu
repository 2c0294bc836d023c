// Each slot gets the same number of warps, so a token has warps in proportion to its splits.
#include "cuda/varlen_attention/merge.hpp"

#include "common/cuda/launch.cuh"
#include "cuda/attention/partial.cuh"

namespace hotplan::cuda::attention::varlen {
namespace {

constexpr int kThreads = 256;
constexpr int kResident = 3;

struct Work {
  Arguments args;
  SplitSpace spaces[2];
  Divisor by_quads;
  Divisor by_warps_of_slot;
  int heads;
};

/// An item is 4 columns of a head. Lanes share its splits, two to each up to 16 lanes.
template <class Element>
__device__ void merge_token(const Work& work, const PartialRows& partials, int number, Slot slot,
                            int warp) {
  const int lane = threadIdx.x % kWarpSize;
  const int items = work.heads * work.by_quads.value;
  const int warps = work.by_warps_of_slot.value;
  const int shift = min(31 - __clz(slot.splits - 1), 4);
  const int items_of_warp = kWarpSize >> shift;
  for (int first = (slot.split * warps + warp) * items_of_warp; first < items;
       first += slot.splits * warps * items_of_warp) {
    std::uint32_t head = min(first + (lane & items_of_warp - 1), items - 1);
    const int column = work.by_quads.peel(head) * 4;
    const Partial partial = Partial::merged(partials, (number - slot.split) * work.heads + head,
                                            work.heads, slot.splits, column, shift);
    const int row = work.args.by_group_size.peel(head);
    if (lane < items_of_warp && first + lane < items) {
      partial.finish<Element>(work.args, HeadGroup<int>::packed(work.args, slot.token, 1, head, 0),
                              row, column);
    }
  }
}

/// It leaves half of the registers to the next kernel, which may start meanwhile.
template <class Element>
__global__ void __launch_bounds__(kThreads, 2 * kResident)
    merge_tokens(const __grid_constant__ Work work) {
  pdl_launch_dependents();
  pdl_wait();
#pragma unroll 1
  for (const SplitSpace& space : work.spaces) {
    if (space.counters == nullptr) continue;
    const int slots = space.counters->slots;
    for (int task = (blockIdx.x * kThreads + threadIdx.x) / kWarpSize;;
         task += gridDim.x * kThreads / kWarpSize) {
      std::uint32_t number = task;
      const int warp = work.by_warps_of_slot.peel(number);
      if (number >= space.capacity) break;
      // Read beside the count, not after it.
      const int4 slot = __ldcv(reinterpret_cast<const int4*>(space.slots + number));
      if (number >= slots) break;
      merge_token<Element>(work, space.partials, number, {slot.x, slot.y, slot.z}, warp);
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) space.counters->claimed = space.counters->ready = 0;
  }
}

auto kernel_for(std::int32_t dtype) {
  return with_type_up_to_f32(dtype, []<class Element>(Element) { return &merge_tokens<Element>; });
}

}  // namespace

Merge::Merge(std::int32_t dtype, int multiprocessors)
    : multiprocessors_(multiprocessors), pdl_(supports_pdl(kernel_for(dtype))) {}

void Merge::launch(const Arguments& args, const std::array<SplitSpace, 2>& spaces,
                   void* stream) const {
  const std::int64_t heads = args.groups * args.group_size;
  const std::int64_t quads = ceil_div(args.value_depth, 4);
  launch_kernel(kernel_for(args.dtype), kResident * multiprocessors_, kThreads, stream,
                {args,
                 {spaces[0], spaces[1]},
                 Divisor(quads),
                 Divisor(std::min<std::int64_t>(ceil_div(heads * quads, 2 * kWarpSize), 1 << 20)),
                 static_cast<int>(heads)},
                0, {.pdl = pdl_});
}

}  // namespace hotplan::cuda::attention::varlen
