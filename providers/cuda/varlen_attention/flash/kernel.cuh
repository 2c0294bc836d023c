// A block takes one job after another, of prompts and of decoding alike.
#pragma once

#include "common/cuda/launch.cuh"
#include "cuda/attention/partial.cuh"
#include "cuda/attention/warp_queries.cuh"
#include "cuda/varlen_attention/flash/cache_stream.cuh"

namespace hotplan::cuda::attention::varlen::flash {

template <class S>
class Block {
 public:
  __device__ Block(const Work& work, const Job& job, char* shared, int warp)
      : work_(work),
        job_(job),
        shared_(shared),
        warp_(warp),
        stream_(work, job, shared_address(shared)),
        row_warps_(row_warps_for(rows())),
        unhidden_(group().seen_by_all(job.first_row, S::kRows)) {}

  /// `take_next_job` is called once: if possible, while the last tiles are on their way.
  template <class TakeNextJob>
  __device__ void run(const TakeNextJob& take_next_job) {
    const auto [begin, end] = job_.range;
    const int ahead = stream_.lead() * S::kKeys;
    // Loads return in their order, so the queries come with the first tile.
    cp_async_wait<0>();
    stream_.load_next();
    load_queries<Element>(queries_, work_.args, group(), job_.first_row + warps_row(),
                          [](int word, int lane) { return S::query_byte(word, lane); });
#pragma unroll 1
    for (int tile = 1; tile < stream_.lead(); ++tile) stream_.load_next();
    if constexpr (kNarrowsQueries) Float8Mma::narrow_queries(queries_, query_factors_);
    // A loop that held the scheduler's atomics would not be compiled for a converged warp.
    int key = begin;
    bool drains = !S::kHasSpareRegisters;
#pragma unroll 1
    for (;; drains = true) {
#pragma unroll 1
      for (const int stop = drains ? end : end - ahead; key < stop; key += S::kKeys) {
        stream_.wait();
        stream_.load_next();
        attend_to_tile(key, min(S::kKeys, end - key));
      }
      if (drains) break;
      take_next_job();
    }
    if (S::kWide || row_warps_ == kWarps) {
      store_own_rows();
    } else if constexpr (!S::kWide) {
      merge_and_store();
    }
    if (!S::kHasSpareRegisters) take_next_job();
  }

 private:
  using Element = typename S::Element;
  using Mma = typename S::Mma;
  static constexpr bool kNarrowsQueries = S::kFloat8 && std::is_same_v<Element, __nv_bfloat16>;

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ int warp() const { return warp_; }
  __device__ HeadGroup<int> group() const { return job_.head_group(work_.args); }
  __device__ int rows() const { return min(group().rows() - job_.first_row, S::kRows); }
  __device__ int warps_row() const { return (warp() & row_warps_ - 1) * 16; }

  /// Each warp has multiplied its own columns, and all get the same sum.
  template <int Tiles>
  __device__ void add_other_warps(float (&scores)[Tiles][4]) const {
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

  __device__ void attend_to_tile(int key, int count) {
    constexpr int kFew = S::kSharedKeys;
    constexpr int kMany = S::kKeysAtOnce;
    if constexpr (S::kWide) {
      attend<S::kKeys>(key, 0);
    } else if (kMany > kFew && row_warps_ == kWarps) {
#pragma unroll 1
      for (int at = 0; at < count; at += kMany) attend<kMany>(key + at, at);
    } else {
      const int shift = row_warps_ / 2;
#pragma unroll 1
      for (int at = (warp() >> shift) * kFew; at < count; at += kWarps * kFew >> shift)
        attend<kFew>(key + at, at);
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
    float scale = args.scale;
    if (misses_pages | !args.plain_scores | !unhidden_.has_all(key, Keys)) {
      scale = prepare_scores<Element>(scores[0], args);
      if (!unhidden_.has_all(key, Keys)) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const int row = min(warps_row() + lane() / 4 + half * 8, rows() - 1);
          hide_unseen(scores[0], half, group().seen_by(job_.first_row + row), key);
        }
      }
      if (misses_pages) stream_.hide_missing_pages(scores[0], at);
    }
    softmax_.absorb(scores[0], sums_[0], scale);
    Mma::add_values(sums_, scores, stream_.values().from_row(at),
                    static_cast<int>(args.value_depth));
  }

  /// `visit` gets each pair of neighbours among the lane's sums of a row, after its first column.
  template <class Visit>
  __device__ void for_each_pair(int half, const Visit& visit) const {
    const auto& sums = sums_[0];
    const int first = S::column_in_head(0) + lane() % 4 * (S::kFloat8 ? 4 : 2);
#pragma unroll
    for (int tile = 0; tile < S::kSumTiles; ++tile) {
      const auto column = [&](int own) {
        return first + S::column_in_head(own) - S::column_in_head(0);
      };
      if constexpr (S::kFloat8) {
        const int at = half * 2 + tile % 2;
        visit(column(tile / 2 * 16) + tile % 2 * 2,
              float2{sums[tile & ~1][at], sums[tile | 1][at]});
      } else {
        visit(column(tile * 8), float2{sums[tile][half * 2], sums[tile][half * 2 + 1]});
      }
    }
  }

  template <class RowOf>
  __device__ void store_partials(const PartialRows& partials, const RowOf& row_of) const {
    if (!S::kWide || warp() == 0) store_partial_stats(partials, row_of, softmax_);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = row_of(lane() / 4 + half * 8);
      float* const sums = partials.sums(row);
      for_each_pair(half, [&](int column, float2 pair) {
        if (row >= 0 && column < partials.width) *reinterpret_cast<float2*>(sums + column) = pair;
      });
    }
  }

  /// For a warp that has had all of the job's keys.
  __device__ void store_own_rows() const {
    const Batch& args = work_.args;
    const int first_row = job_.first_row + warps_row();
    if (job_.splits > 1) {
      return store_partials(work_.schedule.space.partials,
                            [&](int row) { return job_.partial_row(args, first_row + row); });
    }
    const HeadGroup<int> own_group = group();
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto normalized = Normalizer::of<Element>(args, own_group, first_row, softmax_, half,
                                                      !S::kWide || warp() == 0);
      const int row = first_row + lane() / 4 + half * 8;
      if (row >= own_group.rows()) continue;
      Element* const out = own_group.row<Element>(args.out, row);
      for_each_pair(half, [&](int column, float2 pair) {
        store_results(args, out, column, {normalized(pair.x), normalized(pair.y)});
      });
    }
  }

  /// For warps that have shared the keys.
  __device__ void merge_and_store() const {
    const Batch& args = work_.args;
    const PartialRows by_warp{reinterpret_cast<float*>(shared_), S::kColumns};
    __syncthreads();
    store_partials(by_warp, ConsecutiveRows{warp() * 16, rows() - warps_row()});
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
  int warp_;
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
  __shared__ Job jobs[2];
  // The shuffle tells the compiler that the lanes agree.
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  // The first warp's schedulers stay out of the registers while a job runs. An odd number of 16
  // bytes apart, they lie in different banks.
  __shared__ __align__(16) char parked[kWarpSize][(sizeof(Scheduler<S>) + 15) / 16 * 16 | 16];
  auto& own = *reinterpret_cast<Scheduler<S>*>(parked[threadIdx.x % kWarpSize]);
  const auto take_job = [&](Scheduler<S> scheduler, Job& job) {
    const Job next = scheduler.next(work, reinterpret_cast<std::int32_t*>(shared));
    if (threadIdx.x == 0) job = next;
    own = scheduler;
  };
  pdl_launch_dependents();
  if (warp == 0) take_job({}, jobs[0]);
  pdl_wait();
  for (int at = 0;; at ^= 1) {
    __syncthreads();
    if (jobs[at].ends_queue()) break;
    Block<S>(work, jobs[at], shared + kBytesBeforeStages, warp).run([&] {
      if (warp == 0) take_job(own, jobs[at ^ 1]);
    });
  }
  if (warp == 0) own.finish(work);
}

}  // namespace hotplan::cuda::attention::varlen::flash
