// A consumer warp's rows in `attention`: their diagonal, their mask and their results.
#pragma once

#include "cuda/attention/hopper/consumer.cuh"
#include "cuda/attention/hopper/work.cuh"
#include "cuda/attention/partial.cuh"

namespace hotplan::cuda::attention::hopper {

template <class S>
class DenseRows {
 public:
  __device__ DenseRows(const Work& work, const Shared<S>& shared, ConsumerPlace place)
      : work_(work), shared_(shared), place_(place) {}

  // The plan picks a shape with fewer warpgroups instead.
  __device__ static bool needs_first_warpgroup_only(const QueuedJob& /*queued*/) { return false; }
  __device__ static void pass(int /*job_stage*/, const QueuedJob& /*queued*/) {}

  __device__ void begin(const QueuedJob& queued) {
    unhidden_ = {seen_by(queued, place_.warpgroups_row() + kWgmmaRows - 1).begin,
                 seen_by(queued, place_.warpgroups_row()).end};
    if constexpr (S::kMasked) {
      const KeyTiles& tiles = queued.tiles;
      const HeadGroup<int> group = group_of(queued.job);
      const int row = queued.job.first_row + place_.warps_row();
      unhidden_ = unhidden_.within(tiles.shown_to_all);
      if (tiles.mixed_blocks != 0) mask_ = MaskRows(work_.args, group, row);
      plain_ = !tiles.has_gaps && tiles.mixed_blocks == 0;
      reads_mask_ = false;
      if (!plain_) stage_mask(tiles, tiles.range.begin);
      shown_ = tiles.shown_to(work_.args, group, row + place_.lane() % 16);
    }
  }

  __device__ bool sees_whole_tile(int key) const {
    return (!S::kMasked || plain_) && unhidden_.has_all(key, S::kKeys);
  }
  __device__ static bool idle() { return false; }

  __device__ int hide(const QueuedJob& queued, float (&scores)[S::kKeys / 8][4], int key,
                      float& scale) {
    const Arguments& args = work_.args;
    int next_key = key + S::kKeys;
    if (S::kMasked && !plain_) {
      if (reads_mask_) {
        cp_async_wait<0>();
        __syncwarp();
        mask_.apply_to_tile<Element>(args, mask_buffer(), key, scores, scale);
      }
      next_key = next_tile<S>(queued.tiles, key, args);
      stage_mask(queued.tiles, next_key);
    }
    if (!unhidden_.has_all(key, S::kKeys)) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = place_.lane() / 4 + half * 8;
        KeyRange<int> seen = seen_by(queued, place_.warps_row() + row);
        if constexpr (S::kMasked) {
          seen = seen.within(
              {__shfl_sync(kAllLanes, shown_.begin, row), __shfl_sync(kAllLanes, shown_.end, row)});
        }
        hide_unseen(scores, half, seen, key);
      }
    }
    return next_key;
  }

  __device__ Finished finish(const QueuedJob& queued, const Softmax& softmax) const {
    const Job& job = queued.job;
    const bool is_split = job.split.count > 1;
    if (is_split && job.first_column == 0)
      store_partial_stats(work_.schedule.partials, partial_rows(job), softmax);
    const auto normalizer = [&](int half) {
      if (!S::kHasSoftmaxOptions) return Normalizer::plain(softmax.stats(half).y);
      return Normalizer::of<Element>(work_.args, group_of(job), job.first_row + place_.warps_row(),
                                     softmax, half, !is_split && job.first_column == 0);
    };
    return {{normalizer(0), normalizer(1)}};
  }

  /// TMA takes the results from their stage. Those of a split go to the workspace.
  __device__ void store(int job_stage, int row_stage, const Finished& finished,
                        const float (&sums)[S::kColumns / 8][4]) const {
    if (const Job& job = shared_.queue[job_stage].job; job.split.count > 1) {
      store_partial_sums(work_.schedule.partials, partial_rows(job), job.first_column, sums);
    } else {
      stage_results(shared_, place_, row_stage, finished, sums);
      fence_async_proxy();
    }
  }

 private:
  using Element = typename S::Element;

  /// Without its length.
  __device__ HeadGroup<int> group_of(const Job& job) const {
    return {work_.args, job.split.batch, job.group, 0};
  }

  __device__ KeyRange<int> seen_by(const QueuedJob& queued, int row) const {
    const int queries = work_.args.causal == HOTPLAN_CAUSAL_NONE ? 0 : row >> work_.group_shift;
    return keys_before(queued.past_diagonal + queries, queued.length, work_.args);
  }

  __device__ ConsecutiveRows partial_rows(const Job& job) const {
    const int row = job.first_row + place_.warps_row();
    return {job.split.partial_row(work_.args, job.group, row),
            static_cast<int>(work_.args.rows()) - row};
  }

  __device__ MaskBuffer mask_buffer() const {
    return {shared_.start + Shared<S>::kExtraAt +
                place_.warps_row() / 16 * MaskBuffer::bytes(S::kMaskRowBytes),
            S::kMaskRowBytes};
  }

  /// A step before the scores of the tile at `key` come.
  __device__ void stage_mask(const KeyTiles& tiles, int key) {
    reads_mask_ = key < tiles.range.end && tiles.reads_mask(key, S::kKeys, work_.args);
    if (!reads_mask_) return;
    __syncwarp();
    mask_.stage(work_.args, mask_buffer(), key, S::kKeys);
    cp_async_commit();
  }

  const Work& work_;
  const Shared<S>& shared_;
  ConsumerPlace place_;
  KeyRange<int> unhidden_;  ///< From every row of the warpgroup.
  KeyRange<int> shown_;     ///< By the summary of row lane % 16.
  MaskRows mask_;
  bool plain_;  ///< Whether the job neither skips a tile nor reads the mask.
  bool reads_mask_;
};

}  // namespace hotplan::cuda::attention::hopper
