// A block takes one job after another, of prompts and of decoding alike.
#pragma once

#include <new>

#include "common/cuda/launch.cuh"
#include "cuda/attention/partial.cuh"
#include "cuda/attention/warp_queries.cuh"
#include "cuda/varlen_attention/flash/cache_stream.cuh"

namespace hotplan::cuda::attention::varlen::flash {

template <class S>
class Block {
 public:
  __device__ Block(const Work& work, const Job& job, char* shared)
      : work_(work),
        job_(job),
        shared_(shared),
        stream_(work, job, shared_address(shared)),
        row_warps_(row_warps_for(rows())),
        unhidden_(group().seen_by_all(job.first_row, S::kRows)) {
    load_queries<Element>(queries_, work.args, group(), job.first_row + warps_row(),
                          [](int word, int lane) { return S::query_byte(word, lane); });
    if constexpr (kNarrowsQueries) Float8Mma::narrow_queries(queries_, query_factors_);
  }

  __device__ void run() {
    constexpr int kFew = S::kSharedKeys;
    constexpr int kMany = S::kKeysAtOnce;
    const auto [begin, end] = job_.range;
#pragma unroll 1
    for (int key = begin - stream_.lead() * S::kKeys; key < end; key += S::kKeys) {
      if (key >= begin) stream_.wait();
      stream_.load_next();
      if (key < begin) continue;
      const int keys = min(S::kKeys, end - key);
      if (S::kWide || (kMany > kFew && row_warps_ == kWarps)) {
#pragma unroll 1
        for (int at = 0; at < keys; at += kMany) attend<kMany>(key + at, at);
      } else if constexpr (!S::kWide) {
        const int shift = row_warps_ / 2;
#pragma unroll 1
        for (int at = (warp() >> shift) * kFew; at < keys; at += kWarps * kFew >> shift)
          attend<kFew>(key + at, at);
      }
    }
    store();
  }

 private:
  using Element = typename S::Element;
  using Mma = typename S::Mma;
  static constexpr bool kNarrowsQueries = S::kFloat8 && std::is_same_v<Element, __nv_bfloat16>;

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ static int warp() { return threadIdx.x / kWarpSize; }
  __device__ HeadGroup<int> group() const { return job_.head_group(work_.args); }
  __device__ int rows() const { return min(group().rows() - job_.first_row, S::kRows); }
  __device__ int warps_row() const { return (warp() & row_warps_ - 1) * 16; }

  /// Each warp has multiplied its own columns, and all get the same sum.
  template <int Tiles>
  __device__ static void add_other_warps(float (&scores)[Tiles][4]) {
    __shared__ float4 parts[kWarps][Tiles][kWarpSize];
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const auto [x, y, z, w] = scores[tile];
      parts[warp()][tile][lane()] = {x, y, z, w};
    }
    __syncthreads();
#pragma unroll
    for (int at = 0; at < kWarps * Tiles; ++at) {
      const float4 part = parts[at / Tiles][at % Tiles][lane()];
      const float terms[] = {part.x, part.y, part.z, part.w};
#pragma unroll
      for (int which = 0; which < 4; ++which) {
        float& score = scores[at % Tiles][which];
        score = at < Tiles ? terms[which] : score + terms[which];
      }
    }
  }

  /// To the keys from `key` on, which is row `at` of the tile.
  template <int Keys>
  __device__ void attend(int key, int at) {
    const Batch& args = work_.args;
    const bool misses_pages = stream_.misses_pages();
    float scores[1][Keys / 8][4] = {};
    Mma::add_scores(
        scores, [&](std::uint32_t (&a)[4], int, int step) { memcpy(a, queries_[step], sizeof a); },
        stream_.keys().from_row(at), static_cast<int>(args.depth));
    if constexpr (kNarrowsQueries) {
#pragma unroll
      for (int own = 0; own < Keys / 2; ++own)
        scores[0][own / 4][own % 4] *= query_factors_[own % 4 / 2];
    }
    if constexpr (S::kWide) add_other_warps(scores[0]);
    const float scale = prepare_scores<Element>(scores[0], args);
    if (!unhidden_.has_all(key, Keys)) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = min(warps_row() + lane() / 4 + half * 8, rows() - 1);
        hide_unseen(scores[0], half, group().seen_by(job_.first_row + row), key);
      }
    }
    if (misses_pages) stream_.hide_missing_pages(scores[0], at);
    softmax_.absorb(scores[0], sums_[0], scale);
    Mma::add_values(sums_, scores, stream_.values().from_row(at),
                    static_cast<int>(args.value_depth));
  }

  /// Joins the warps' parts through shared memory.
  __device__ void store() const {
    const Batch& args = work_.args;
    const PartialRows by_warp{reinterpret_cast<float*>(shared_), S::kColumns};
    const ConsecutiveRows own{S::kWide ? 0 : warp() * 16, rows() - warps_row()};
    __syncthreads();
    if (!S::kWide || warp() == 0) store_partial_stats(by_warp, own, softmax_);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = own(lane() / 4 + half * 8);
      if (row < 0) continue;
#pragma unroll
      for (int at = 0; at < S::kSumTiles * 2; ++at)
        by_warp.sums(row)[S::sum_column(at / 2, at % 2)] = sums_[0][at / 2][half * 2 + at % 2];
    }
    __syncthreads();
    const HeadGroup<int> own_group = group();
    const Job job = job_;
    merge_warps<kThreads, S::kRows, S::kColumns>(
        args, by_warp, rows(), row_warps_, [&](const Partial& partial, int row, int column) {
          if (job.splits == 1) {
            partial.finish<Element>(args, own_group, job.first_row + row, column);
          } else {
            partial.store(work_.schedule.space.partials, job.partial_row(args, job.first_row + row),
                          column);
          }
        });
  }

  const Work& work_;
  const Job& job_;  ///< In shared memory.
  char* shared_;
  CacheStream<S> stream_;
  int row_warps_;
  KeyRange<int> unhidden_;
  std::uint32_t queries_[S::kQuerySteps][4];
  float query_factors_[2];
  Softmax softmax_;
  float sums_[1][S::kSumTiles][4] = {};
};

template <class S>
__global__ void __launch_bounds__(kThreads) attend(const __grid_constant__ Work work) {
  extern __shared__ __align__(128) char shared[];
  // The first warp's schedulers stay out of the registers while a job runs.
  __shared__ __align__(16) char schedulers[kWarpSize][sizeof(Scheduler<S>)];
  __shared__ Job job;
  const bool schedules = threadIdx.x < kWarpSize;
  auto* const scheduler = reinterpret_cast<Scheduler<S>*>(schedulers[threadIdx.x % kWarpSize]);
  pdl_launch_dependents();
  pdl_wait();
  for (bool first = true;; first = false) {
    if (schedules) {
      Scheduler<S> own = first ? Scheduler<S>(work) : *scheduler;
      const Job next = own.next(work);
      if (threadIdx.x == 0) job = next;
      if (next.ends_queue()) own.finish(work);
      new (scheduler) Scheduler<S>(own);
    }
    __syncthreads();
    if (job.ends_queue()) return;
    Block<S>(work, job, shared).run();
    __syncthreads();
  }
}

}  // namespace hotplan::cuda::attention::varlen::flash
