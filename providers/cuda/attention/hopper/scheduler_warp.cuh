// The warp that takes the block's jobs, finds their keys and loads their queries. It runs ahead of
// the others, which hides its reads of lengths and summaries.
#pragma once

#include "common/cuda/launch.cuh"
#include "common/cuda/tile_scheduler.cuh"
#include "cuda/attention/hopper/work.cuh"
#include "cuda/attention/partial.cuh"

namespace hotplan::cuda::attention::hopper {

__device__ inline TmaCoordinates coordinates_of_rows(const Work& work, const Job& job, int column) {
  return {column, job.group << work.group_shift, job.first_row >> work.group_shift,
          job.split.batch};
}

template <class S>
class SchedulerWarp {
 public:
  __device__ SchedulerWarp(const Work& work, const Shared<S>& shared)
      : work_(work), shared_(shared) {}

  __device__ void run() {
    const Arguments& args = work_.args;
    // Otherwise the first job is ready before the previous kernel has ended.
    if (args.ragged()) pdl_wait();
    const int splits = work_.schedule.split_count(args);
    TileScheduler scheduler(blockIdx.x, gridDim.x, work_.schedule.tile_counter);
    for (;;) {
      const int number = __shfl_sync(kAllLanes, lane() == 0 ? scheduler.next() : 0, 0);
      if (number >= work_.order.count(splits)) break;
      const Job job = work_.order.job(number, work_.schedule, splits);
      const HeadGroup<int> group(args, job.split.batch, job.group);
      const KeyTiles tiles = key_tiles(job, group);
      if (tiles.range.empty()) {
        pdl_wait();
        finish_without_keys<typename S::Element, S::kColumns>(
            args, group, job.first_row, min(job.first_row + S::kRows, group.rows()),
            job.first_column, job.split.count > 1, work_.schedule.partials,
            [&](int row) { return job.split.partial_row(args, job.group, row); });
        continue;
      }
      if (lane() == 0) {
        shared_.queue[queued_ % kJobs] = {tiles, job, group.past_diagonal(job.first_row),
                                          group.length()};
        shared_.jobs.full(queued_ % kJobs).arrive();
        pdl_wait();
        shared_.wait_for_release(queued_ - Shared<S>::kRowStages);
        shared_.rows.load(queued_ % Shared<S>::kRowStages, work_.q,
                          coordinates_of_rows(work_, job, 0));
        // A job that is taken long before it can start is lost to a block that is idle.
        if (work_.schedule.tile_counter != nullptr &&
            tiles.range.end - tiles.range.begin > kLongJobKeys) {
          shared_.wait_for_release(queued_ - 1);
        }
      }
      ++queued_;
      __syncwarp();
    }
    if (lane() != 0) return;
    shared_.queue[queued_ % kJobs].job.split.count = 0;
    shared_.jobs.full(queued_ % kJobs).arrive();
  }

 private:
  static constexpr int kJobs = Shared<S>::kJobStages;
  static constexpr int kLongJobKeys = 640;

  __device__ static int lane() { return threadIdx.x % kWarpSize; }

  __device__ KeyTiles key_tiles(const Job& job, const HeadGroup<int>& group) const {
    const Arguments& args = work_.args;
    KeyTiles tiles = S::kMasked
                         ? key_tiles_of<S::kRows>(args, group, job.first_row)
                         : KeyTiles::unsummarized(args, group.seen_by_any(job.first_row, S::kRows));
    if (tiles.range.empty()) return tiles;
    // Keys past a length may hold NaN, which a weight of 0 would not hide. So the tiles never pass
    // it: they start earlier instead, if need be among the zeros before the first key.
    if (group.length() < args.keys) {
      const int span = (tiles.range.end - tiles.range.begin + S::kKeys - 1) / S::kKeys * S::kKeys;
      tiles.range.begin = min(tiles.range.begin, group.length() - span);
    }
    tiles.range = tiles.range.share(job.split.index, job.split.count, S::kKeys);
    if (S::kMasked) tiles.range.begin = tiles.seek<S::kKeys>(tiles.range.begin, args);
    return tiles;
  }

  const Work& work_;
  const Shared<S>& shared_;
  int queued_ = 0;
};

}  // namespace hotplan::cuda::attention::hopper
