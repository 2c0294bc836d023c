// A warpgroup that multiplies. Each step starts the scores of new keys together with the weighted
// sum of the last step's values, and takes the softmax of those scores while the sum still runs.
#pragma once

#include <cstdint>

#include "common/cuda/launch.cuh"
#include "cuda/attention/hopper/shared.cuh"
#include "cuda/attention/partial.cuh"
#include "cuda/sm90/ping_pong.cuh"

namespace hotplan::cuda::attention::hopper {

template <class S>
class Consumer {
 public:
  __device__ Consumer(const Work& work, const Shared<S>& shared, int warpgroup)
      : work_(work), shared_(shared), ping_pong_(warpgroup), warpgroup_(warpgroup) {}

  __device__ void run() {
    pdl_wait();
    while (has_job()) {
      begin_job();
      step<true, false>([] {});
      const Finished last = run_jobs();
      step<false, true>([&] { epilogue(last); });
    }
    ping_pong_.finish();
  }

 private:
  using Element = typename S::Element;
  using Rows = typename Shared<S>::Rows;
  using Keys = typename Shared<S>::Keys;

  /// A job whose last values are still to be added.
  struct Finished {
    Normalizer normalizers[2];
  };

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ int warps_row() const {
    return warpgroup_ * kWgmmaRows + threadIdx.x % kWarpgroupThreads / kWarpSize * 16;
  }
  __device__ const QueuedJob& queued() const { return shared_.queue[jobs_.stage]; }
  __device__ MaskBuffer mask_buffer() const { return shared_.mask_buffer(warps_row() / 16); }

  /// A job's first step adds the last values of the one before. A loop of its own for the other
  /// steps is faster, unless the mask's code makes the two too long for the instruction cache.
  __device__ Finished run_jobs() {
    Finished finished;
#pragma unroll 1
    for (;;) {
      if constexpr (!S::kMasked) {
#pragma unroll 1
        while (key_ < end_) step<true, true>([&] { shrink_sums(); });
      }
      const bool between_jobs = !S::kMasked || key_ >= end_;
      if (between_jobs) {
        finished = finish_softmax();
        if (Shared<S>::kRowStages == 1 || !has_job()) return finished;
        begin_job();
      }
      step<true, true>([&] { between_jobs ? epilogue(finished) : shrink_sums(); });
    }
  }

  __device__ bool has_job() const {
    shared_.jobs.wait_until_full(jobs_);
    return !queued().ends_queue();
  }

  __device__ void begin_job() {
    key_ = queued().tiles.range.begin;
    end_ = queued().tiles.range.end;
    // Of this warpgroup's last row and its first.
    unhidden_ = {seen_by(warpgroup_ * kWgmmaRows + kWgmmaRows - 1).begin,
                 seen_by(warpgroup_ * kWgmmaRows).end};
    if constexpr (S::kMasked) {
      const Arguments& args = work_.args;
      const Job& job = queued().job;
      const HeadGroup<int> group(args, job.split.batch, job.group, 0);
      unhidden_ = unhidden_.within(queued().tiles.shown_to_all);
      if (queued().tiles.mixed_blocks != 0)
        mask_ = MaskRows(args, group, job.first_row + warps_row());
      plain_ = !queued().tiles.has_gaps && queued().tiles.mixed_blocks == 0;
      reads_mask_ = false;
      if (!plain_) stage_mask();
      shown_ = queued().tiles.shown_to(args, group, job.first_row + warps_row() + lane() % 16);
    }
    softmax_ = {};
    shared_.rows.wait_until_full(rows_);
  }

  /// `use_sums` is called while no WGMMA touches them.
  template <bool Scores, bool Values, class UseSums>
  __device__ void step(const UseSums& use_sums) {
    float scores[S::kKeys / 8][4];
    if constexpr (Scores) shared_.keys.wait_until_full(keys_);
    ping_pong_.wait_for_turn();
    if constexpr (Scores) start_scores(scores);
    if constexpr (Values) start_values();
    ping_pong_.pass_turn();
    if constexpr (Scores) {
      wgmma_wait<Values ? 1 : 0>();
      fence_accumulators(scores);
      release(shared_.keys, keys_);
      weigh(scores);
    }
    if constexpr (Scores && Values) {
      // This wait is long over, but its loop keeps ptxas from putting the exponentials after the
      // next one.
      fence_accumulators(scores);
      shared_.values.wait_until_full(values_);
    }
    if constexpr (Values) {
      wgmma_wait<0>();
      fence_accumulators(sums_);
      release(shared_.values, values_);
      use_sums();
    }
    if constexpr (Scores) {
#pragma unroll
      for (int block = 0; block < S::kKeys / 16; ++block) {
        pack_tiles<Element>(weights_[block], scores[2 * block], scores[2 * block + 1]);
      }
    }
  }

  __device__ void start_scores(float (&scores)[S::kKeys / 8][4]) const {
    const MatrixDescriptor queries =
        shared_.rows.descriptor(rows_.stage).moved(warpgroup_ * kWgmmaRows * kPanelRowBytes);
    const MatrixDescriptor keys = shared_.keys.descriptor(keys_.stage);
    wgmma_fence();
#pragma unroll
    for (int block = 0; block < S::kDepth / 16; ++block) {
      wgmma<Element, Major::k>(scores, queries.moved(Rows::column_step_bytes(block)),
                               keys.moved(Keys::column_step_bytes(block)), block > 0);
    }
    wgmma_commit();
  }

  __device__ void start_values() {
    const MatrixDescriptor values = shared_.values.descriptor(values_.stage);
    shared_.values.wait_until_full(values_);
    fence_accumulators(sums_);
    wgmma_fence();
#pragma unroll
    for (int block = 0; block < S::kKeys / 16; ++block) {
      wgmma<Element, Major::mn>(sums_, weights_[block], values.moved(block * 16 * kPanelRowBytes),
                                true);
    }
    wgmma_commit();
  }

  template <int Stages>
  __device__ static void release(const Pipeline<Stages>& pipeline, PipelineState<Stages>& state) {
    if (lane() == 0) pipeline.empty(state.stage).arrive();
    state.advance();
  }

  /// For the tile at `key_`, a step before its scores come.
  __device__ void stage_mask() {
    reads_mask_ = key_ < end_ && queued().tiles.reads_mask(key_, S::kKeys, work_.args);
    if (!reads_mask_) return;
    __syncwarp();
    mask_.stage(work_.args, mask_buffer(), key_, S::kKeys);
    cp_async_commit();
  }

  /// Turns scores into weights.
  __device__ void weigh(float (&scores)[S::kKeys / 8][4]) {
    const Arguments& args = work_.args;
    const int key = key_;
    float scale = args.scale;
    if (!folds_scale(scale)) apply_scale(scores, scale);
    key_ += S::kKeys;
    if (S::kMasked && !plain_) {
      if (reads_mask_) {
        cp_async_wait<0>();
        __syncwarp();
        mask_.apply_to_tile<Element>(args, mask_buffer(), key, scores, scale);
      }
      key_ = next_tile<S>(queued().tiles, key, args);
      stage_mask();
    }
    if (!unhidden_.has_all(key, S::kKeys)) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = lane() / 4 + half * 8;
        KeyRange<int> seen = seen_by(warps_row() + row);
        if constexpr (S::kMasked) {
          seen = seen.within(
              {__shfl_sync(kAllLanes, shown_.begin, row), __shfl_sync(kAllLanes, shown_.end, row)});
        }
        hide_unseen(scores, half, seen, key);
      }
    }
    rebased_ = false;
    softmax_.absorb(scores, scale, [&](int half, float shrink) {
      rebased_ = true;
      shrinks_[half] = shrink;
    });
  }

  __device__ KeyRange<int> seen_by(int row) const {
    const int queries = work_.args.causal == HOTPLAN_CAUSAL_NONE ? 0 : row >> work_.group_shift;
    return keys_before(queued().past_diagonal + queries, queued().length, work_.args);
  }

  __device__ void shrink_sums() {
    if (!rebased_) return;
#pragma unroll
    for (int at = 0; at < S::kColumns / 2; ++at) sums_[at / 4][at % 4] *= shrinks_[at % 4 / 2];
  }

  /// `store` gets the warp's first partial row, and how many rows there are from it on.
  template <class Store>
  __device__ void with_partial_rows(const Job& job, const Store& store) const {
    const int row = job.first_row + warps_row();
    store(job.split.partial_row(work_.args, job.group, row),
          static_cast<int>(work_.args.rows()) - row);
  }

  __device__ Finished finish_softmax() {
    if (const Job& job = queued().job; job.split.count > 1 && job.first_column == 0) {
      with_partial_rows(job, [&](int first, int count) {
        store_partial_stats(work_.schedule.partials, first, count, softmax_);
      });
    }
    jobs_.advance();
    rows_.advance();
    return {{Normalizer(softmax_.total(0)), Normalizer(softmax_.total(1))}};
  }

  /// Puts the results in place of their queries, or a split's in the workspace, and starts the sums
  /// over.
  __device__ void epilogue(const Finished& finished) {
    const int stage = rows_.previous_stage();
    if (const Job& job = shared_.queue[jobs_.previous_stage()].job; job.split.count > 1) {
      with_partial_rows(job, [&](int first, int count) {
        store_partial_sums(work_.schedule.partials, first, count, job.first_column, sums_);
      });
    } else {
      const std::uint32_t row =
          shared_.rows.tile(stage) + (warps_row() + lane() % 16) * kPanelRowBytes;
#pragma unroll
      for (int block = 0; block < S::kColumns / 16; ++block) {
        float results[2][4];
#pragma unroll
        for (int at = 0; at < 8; ++at) {
          results[at / 4][at % 4] =
              finished.normalizers[at % 4 / 2](sums_[2 * block + at / 4][at % 4]);
        }
        std::uint32_t packed[4];
        pack_tiles<Element>(packed, results[0], results[1]);
        stmatrix(
            row + block / 4 * Rows::kPanelBytes + ((block % 4 * 2 + lane() / 16) ^ lane() % 8) * 16,
            packed);
      }
      fence_async_proxy();
    }
    shared_.rows.empty(stage).arrive();
#pragma unroll
    for (int at = 0; at < S::kColumns / 2; ++at) sums_[at / 4][at % 4] = 0;
  }

  const Work& work_;
  const Shared<S>& shared_;
  PingPong<S::kConsumers> ping_pong_;
  int warpgroup_;
  typename Shared<S>::Jobs::State jobs_;
  typename Rows::State rows_;
  typename Keys::State keys_;
  typename Keys::State values_;
  int key_;  ///< The first of the next tile.
  int end_;
  KeyRange<int> unhidden_;  ///< From every row of the warpgroup.
  KeyRange<int> shown_;     ///< By the summary of row lane % 16.
  MaskRows mask_;
  bool plain_;  ///< Whether the job neither skips a tile nor reads the mask.
  bool reads_mask_;
  Softmax softmax_;
  bool rebased_;
  float shrinks_[2];
  std::uint32_t weights_[S::kKeys / 16][4];
  float sums_[S::kColumns / 8][4] = {};
};

}  // namespace hotplan::cuda::attention::hopper
