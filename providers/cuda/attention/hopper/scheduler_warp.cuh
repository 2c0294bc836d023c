// The warp that takes the block's jobs, finds their keys and loads their queries. It runs ahead of
// the others, which hides its reads of lengths and summaries.
#pragma once

#include "common/cuda/launch.cuh"
#include "common/cuda/tile_scheduler.cuh"
#include "cuda/attention/hopper/shared.cuh"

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
        finish_without_keys(job, group);
        continue;
      }
      if (lane() == 0) {
        shared_.queue[queued_ % kJobs] = {tiles, job, group.past_diagonal(job.first_row),
                                          group.length()};
        shared_.jobs.full(queued_ % kJobs).arrive();
        pdl_wait();
        wait_for_release(queued_ - Shared<S>::kRowStages);
        shared_.rows.load(queued_ % Shared<S>::kRowStages, work_.q,
                          coordinates_of_rows(work_, job, 0));
        // A job that is taken long before it can start is lost to a block that is idle.
        if (work_.schedule.tile_counter != nullptr &&
            tiles.range.end - tiles.range.begin > kLongJobKeys) {
          wait_for_release(queued_ - 1);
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

  /// Jobs are released in their order.
  __device__ void wait_for_release(int number) const {
    if (number >= 0) shared_.jobs.empty(number % kJobs).wait(number / kJobs % 2);
  }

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
    tiles.keep_split(job.split.index, job.split.count, S::kKeys);
    if (S::kMasked) tiles.range.begin = tiles.seek<S::kKeys>(tiles.range.begin, args);
    return tiles;
  }

  /// Two lanes share a row.
  __device__ void finish_without_keys(const Job& job, const HeadGroup<int>& group) const {
    const Arguments& args = work_.args;
    const int end_row = min(job.first_row + S::kRows, group.rows());
    pdl_wait();
#pragma unroll 1
    for (int row = job.first_row + lane() / 2; row < end_row; row += kWarpSize / 2) {
      if (job.split.count > 1) {
        work_.schedule.partials.stats(job.split.partial_row(args, job.group, row)) = {-INFINITY, 0};
        continue;
      }
      auto* const out = group.row<typename S::Element>(args.out, row);
      const int first_column = job.first_column + lane() % 2 * 8;
#pragma unroll
      for (int at = 0; at < S::kColumns; at += 16) {
        if (first_column + at < args.value_depth)
          *reinterpret_cast<uint4*>(out + first_column + at) = {};
      }
    }
  }

  const Work& work_;
  const Shared<S>& shared_;
  int queued_ = 0;
};

}  // namespace hotplan::cuda::attention::hopper
