// One block: each warp times one way to split, and the block then lists the fastest, longest splits
// first. The lengths are estimates, on which only the speed depends.
#include "cuda/attention/scheduler.hpp"

#include <cmath>

#include "common/cuda/launch.cuh"
#include "common/cuda/warp_scan.cuh"
#include "cuda/attention/mask_summary.cuh"

namespace hotplan::cuda::attention {
namespace {

constexpr int kWarps = 16;
constexpr int kThreads = kWarps * kWarpSize;

struct Work {
  Arguments args;
  SplitModel model;
  Schedule schedule;
  int partial_sets;
  float set_bytes;
};

/// By the first head's middle and last queries.
__device__ int estimate_keys(const Arguments& args, int batch) {
  const HeadGroup<int> group(args, batch, 0);
  int most = 0;
#pragma unroll
  for (const int row : {(group.rows() - 1) / 2, group.rows() - 1}) {
    KeyRange<int> seen = group.seen_by(row);
    if (args.summaries.rows != nullptr)
      seen = seen.within(summary_of(args, group, row).shown.range());
    most = max(most, seen.end - seen.begin);
  }
  return most;
}

/// The longest sequence gets `splits`, and the others as many as keep theirs no longer.
struct Splitting {
  __device__ int splits_of(int keys) const {
    return max(__float2int_ru(static_cast<float>(keys) * per_key - 1e-3F), 1);
  }

  float per_key;
  float longest_job;
};

class Lengths {
 public:
  __device__ Lengths(const Work& work, const int* keys) : work_(work), keys_(keys) {
    for_each([&](int own) {
      longest_ = max(longest_, own);
      total_ += static_cast<float>(own);
    });
    longest_ = __reduce_max_sync(kAllLanes, longest_);
    total_ = warp_sum(total_);
  }

  /// From no split at all to more than three waves of jobs.
  __device__ Splitting splitting(int choice) const {
    const SplitModel& model = work_.model;
    const float waves = choice <= 8 ? choice / 8.0F : 1 + (choice - 8) / 3.0F;
    const float wanted = waves * model.slots * longest_ / (fmaxf(total_, 1) * model.tiles);
    const int splits = max(min(static_cast<int>(wanted + 1e-3F),
                               min(longest_ / kLeastKeysOfSplit, work_.partial_sets)),
                           1);
    return {static_cast<float>(splits) / longest_, model.job_length(longest_, splits)};
  }

  __device__ float microseconds(Splitting splitting) const {
    const SplitModel& model = work_.model;
    SplitModel::Jobs jobs{.longest = splitting.longest_job};
    for_each([&](int keys) {
      const int splits = splitting.splits_of(keys);
      const float length = model.job_length(keys, splits);
      const float all = length * splits * model.tiles;
      jobs.total += all;
      if (splits > 1) jobs.partial_sets += splits;
      if (length < 0.75F * jobs.longest) return;
      jobs.long_count += splits * model.tiles;
      jobs.long_total += all;
    });
    jobs = {warp_sum(jobs.total), jobs.longest,
            max(__reduce_add_sync(kAllLanes, jobs.long_count), 1), warp_sum(jobs.long_total),
            __reduce_add_sync(kAllLanes, jobs.partial_sets)};
    return jobs.partial_sets > work_.partial_sets ? INFINITY
                                                  : model.microseconds(jobs, work_.set_bytes);
  }

 private:
  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    for (int batch = threadIdx.x % kWarpSize; batch < work_.args.batch; batch += kWarpSize)
      visit(keys_[batch]);
  }

  const Work& work_;
  const int* keys_;
  int longest_ = 1;
  float total_ = 0;
};

__global__ void __launch_bounds__(kThreads) schedule_splits(const __grid_constant__ Work work) {
  __shared__ int keys[kMostScheduledSequences];
  __shared__ float times[kWarps];
  __shared__ int bins[kWarpSize];
  __shared__ int partial_sets;
  __shared__ int split_sequences;
  __shared__ int most_splits;
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  const auto for_each_sequence = [&](const auto& visit) {
    for (int batch = threadIdx.x; batch < work.args.batch; batch += kThreads) visit(batch);
  };
  pdl_launch_dependents();
  if (warp == 0) bins[lane] = 0;
  if (threadIdx.x == 0) partial_sets = split_sequences = most_splits = 0;
  pdl_wait();
  for_each_sequence([&](int batch) { keys[batch] = estimate_keys(work.args, batch); });
  __syncthreads();

  const Lengths lengths(work, keys);
  const float time = lengths.microseconds(lengths.splitting(warp));
  if (lane == 0) times[warp] = time;
  __syncthreads();
  // Times are positive, so their bits are in their order. The last four give way to the choice.
  const Splitting splitting = lengths.splitting(
      __reduce_min_sync(kAllLanes,
                        __float_as_uint(times[lane % kWarps]) / kWarps * kWarps + lane % kWarps) %
      kWarps);

  // A counting sort. The order within a bin varies from run to run, and changes no result.
  const auto bin_of = [&](int batch, int splits) {
    const float share = work.model.job_length(keys[batch], splits) / splitting.longest_job;
    return min(max(static_cast<int>((1 - share) * kWarpSize), 0), kWarpSize - 1);
  };
  for_each_sequence([&](int batch) {
    const int splits = splitting.splits_of(keys[batch]);
    atomicAdd(&bins[bin_of(batch, splits)], splits);
  });
  __syncthreads();
  if (warp == 0) bins[lane] = warp_running_sum(bins[lane]) - bins[lane];
  __syncthreads();
  for_each_sequence([&](int batch) {
    Split split{batch, 0, splitting.splits_of(keys[batch]), 0};
    if (split.count > 1) {
      split.first_partial = atomicAdd(&partial_sets, split.count);
      work.schedule.split_sequences[atomicAdd(&split_sequences, 1)] = split;
      atomicMax(&most_splits, split.count);
    }
    Split* const list =
        work.schedule.splits + atomicAdd(&bins[bin_of(batch, split.count)], split.count);
    for (; split.index != split.count; ++split.index) list[split.index] = split;
  });
  __syncthreads();
  if (threadIdx.x == 0)
    *work.schedule.counts = {bins[kWarpSize - 1], split_sequences, most_splits, 0};
}

}  // namespace

bool load_scheduler() { return supports_pdl(schedule_splits); }

void launch_scheduler(const Arguments& args, const SplitModel& model, const Schedule& schedule,
                      int partial_sets, void* stream, bool pdl) {
  launch_kernel(schedule_splits, 1, kThreads, stream,
                {args, model, schedule, partial_sets, static_cast<float>(partial_set_bytes(args))},
                0, {.pdl = pdl});
}

}  // namespace hotplan::cuda::attention
