// A warpgroup that multiplies. Each step starts the scores of new keys together with the weighted
// sum of the last step's values, and takes the softmax of those scores while the sum still runs.
#pragma once

#include <cstdint>

#include "common/cuda/launch.cuh"
#include "cuda/attention/hopper/shared.cuh"
#include "cuda/attention/normalizer.cuh"
#include "cuda/sm90/ping_pong.cuh"

namespace hotplan::cuda::attention::hopper {

/// Where a consumer's thread stands in the block's tile of rows.
struct ConsumerPlace {
  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ int warpgroups_row() const { return warpgroup * kWgmmaRows; }
  __device__ int warps_row() const {
    return warpgroups_row() + threadIdx.x % kWarpgroupThreads / kWarpSize * 16;
  }

  int warpgroup;
};

/// Of a job whose last values are still to be added.
struct Finished {
  Normalizer normalizers[2];
};

/// Puts a warp's results in place of its queries.
template <class S>
__device__ void stage_results(const Shared<S>& shared, ConsumerPlace place, int stage,
                              const Finished& finished, const float (&sums)[S::kColumns / 8][4]) {
  const int row = place.warps_row() + place.lane() % 16;
#pragma unroll
  for (int block = 0; block < S::kColumns / 16; ++block) {
    float results[2][4];
#pragma unroll
    for (int at = 0; at < 8; ++at)
      results[at / 4][at % 4] = finished.normalizers[at % 4 / 2](sums[2 * block + at / 4][at % 4]);
    std::uint32_t packed[4];
    pack_tiles<typename S::Element>(packed, results[0], results[1]);
    stmatrix(shared.rows.chunk(stage, row, block % 4 * 2 + place.lane() / 16) +
                 block / 4 * Shared<S>::Rows::kPanelBytes,
             packed);
  }
}

/// `OwnRows` knows which keys the warp's rows see, and where their results go:
///
///   needs_first_warpgroup_only(job)
///   pass(job_stage, job)             then stands for all that follows in the other warpgroups
///   begin(job)
///   sees_whole_tile(key)             once for each tile; if so, the next two are not asked
///   idle()                           whether the warp has no row
///   hide(job, scores, key, scale)    returns the next tile's first key
///   finish(job, softmax)             returns a Finished
///   store(job_stage, row_stage, finished, sums)
template <class S, class OwnRows>
class Consumer {
 public:
  template <class Work>
  __device__ Consumer(const Work& work, const Shared<S>& shared, int warpgroup)
      : args_(work.args),
        shared_(shared),
        ping_pong_(warpgroup),
        place_{warpgroup},
        own_(work, shared, place_) {}

  /// In a function that is really called, ptxas makes each WGMMA wait for the one before it.
  __device__ __forceinline__ void run() {
    pdl_wait();
    while (has_job()) {
      if (own_.needs_first_warpgroup_only(queued()) && place_.warpgroup != 0) {
        pass_jobs();
        continue;
      }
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

  /// How a step applies the soft cap, if there is one. The polynomial falls back to tanh.
  enum class Cap : std::uint8_t { none, by_tanh, by_polynomial };

  __device__ const typename S::QueuedJob& queued() const { return shared_.queue[jobs_.stage]; }

  /// A job's first step adds the last values of the one before. A loop of its own for the other
  /// steps is faster, unless the mask's code makes the two too long for the instruction cache.
  __device__ __forceinline__ Finished run_jobs() {
    Finished finished;
#pragma unroll 1
    for (;;) {
      if constexpr (!S::kMasked) {
        // In one loop, the polynomial would slow the calls without a cap by up to 5%.
        if (S::kHasSoftmaxOptions && args_.capped) {
#pragma unroll 1
          while (key_ < end_) step<true, true, Cap::by_polynomial>([&] { shrink_sums(); });
        }
#pragma unroll 1
        while (key_ < end_) step<true, true, Cap::none>([&] { shrink_sums(); });
      }
      const bool between_jobs = !S::kMasked || key_ >= end_;
      if (between_jobs) {
        const bool alone = own_.needs_first_warpgroup_only(queued());
        finished = finish_softmax();
        if (!overlaps_next_job(alone)) return finished;
        begin_job();
      }
      step<true, true>([&] { between_jobs ? epilogue(finished) : shrink_sums(); });
    }
  }

  __device__ bool has_job() const {
    shared_.jobs.wait_until_full(jobs_);
    return !queued().ends_queue();
  }

  /// After a job that needed only the first warpgroup, if `alone`.
  __device__ bool overlaps_next_job(bool alone) const {
    return Shared<S>::kRowStages > 1 && has_job() &&
           own_.needs_first_warpgroup_only(queued()) == alone;
  }

  /// A warpgroup without rows leaves the tensor cores to the first. It takes the same turns, and
  /// releases the same stages.
  __device__ void pass_jobs() {
    const auto take_turn = [&] {
      ping_pong_.wait_for_turn();
      ping_pong_.pass_turn();
    };
    do {
      shared_.rows.wait_until_full(rows_);
#pragma unroll 1
      for (int key = queued().keys().begin; key < queued().keys().end; key += S::kKeys) {
        shared_.keys.wait_until_full(keys_);
        release(shared_.keys, keys_);
        take_turn();
        shared_.values.wait_until_full(values_);
        release(shared_.values, values_);
      }
      own_.pass(jobs_.stage, queued());
      shared_.rows.empty(rows_.stage).arrive();
      jobs_.advance();
      rows_.advance();
    } while (overlaps_next_job(true));
    take_turn();
  }

  __device__ void begin_job() {
    key_ = queued().keys().begin;
    end_ = queued().keys().end;
    own_.begin(queued());
    softmax_ = {};
    shared_.rows.wait_until_full(rows_);
  }

  /// `use_sums` is called while no WGMMA touches them.
  template <bool Scores, bool Values, Cap TheCap = Cap::by_tanh, class UseSums>
  __device__ __forceinline__ void step(const UseSums& use_sums) {
    float scores[S::kKeys / 8][4];
    bool whole = false;
    if constexpr (Scores) {
      shared_.keys.wait_until_full(keys_);
      whole = own_.sees_whole_tile(key_);
    }
    ping_pong_.wait_for_turn();
    if constexpr (Scores) start_scores(scores);
    if constexpr (Values) start_values();
    ping_pong_.pass_turn();
    if constexpr (Scores) {
      wgmma_wait<Values ? 1 : 0>();
      fence_accumulators(scores);
      release(shared_.keys, keys_);
      weigh<TheCap>(scores, whole);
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
        shared_.rows.descriptor(rows_.stage).moved(place_.warpgroups_row() * kPanelRowBytes);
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
    if (ConsumerPlace::lane() == 0) pipeline.empty(state.stage).arrive();
    state.advance();
  }

  /// Turns scores into weights. Each branch here costs 1% of a step, so a usual tile takes one.
  template <Cap TheCap>
  __device__ void weigh(float (&scores)[S::kKeys / 8][4], bool whole) {
    float scale = args_.scale;
    const int key = key_;
    key_ += S::kKeys;
    rebased_ = false;
    if constexpr (TheCap == Cap::by_polynomial) {
      if (whole && softmax_.absorb_by_polynomial(scores, args_.cap_polynomial)) return;
    }
    if (TheCap == Cap::by_polynomial || !(whole & args_.plain_scores)) {
      if (own_.idle()) return;
      constexpr bool kMayCap = S::kHasSoftmaxOptions && TheCap != Cap::none;
      scale = prepare_scores<Element, kMayCap>(scores, args_);
      key_ = own_.hide(queued(), scores, key, scale);
    }
    softmax_.absorb(scores, scale, [&](int half, float shrink) {
      rebased_ = true;
      shrinks_[half] = shrink;
    });
  }

  __device__ void shrink_sums() {
    if (!rebased_) return;
#pragma unroll
    for (int at = 0; at < S::kColumns / 2; ++at) sums_[at / 4][at % 4] *= shrinks_[at % 4 / 2];
  }

  __device__ Finished finish_softmax() {
    const Finished finished = own_.finish(queued(), softmax_);
    jobs_.advance();
    rows_.advance();
    return finished;
  }

  /// Hands the results on, and starts the sums over.
  __device__ void epilogue(const Finished& finished) {
    own_.store(jobs_.previous_stage(), rows_.previous_stage(), finished, sums_);
    shared_.rows.empty(rows_.previous_stage()).arrive();
#pragma unroll
    for (int at = 0; at < S::kColumns / 2; ++at) sums_[at / 4][at % 4] = 0;
  }

  const Arguments& args_;
  const Shared<S>& shared_;
  PingPong<S::kConsumers> ping_pong_;
  ConsumerPlace place_;
  OwnRows own_;
  typename Shared<S>::Jobs::State jobs_;
  typename Rows::State rows_;
  typename Keys::State keys_;
  typename Shared<S>::Values::State values_;
  int key_;  ///< The first of the next tile.
  int end_;
  Softmax softmax_;
  bool rebased_;
  float shrinks_[2];
  std::uint32_t weights_[S::kKeys / 16][4];
  float sums_[S::kColumns / 8][4] = {};
};

}  // namespace hotplan::cuda::attention::hopper
