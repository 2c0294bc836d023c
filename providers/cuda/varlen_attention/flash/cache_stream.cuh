// Brings a job's keys and values through the stages of shared memory.
#pragma once

#include <cstdint>

#include "cuda/attention/softmax.cuh"
#include "cuda/varlen_attention/flash/shape.cuh"
#include "cuda/varlen_attention/scheduler.cuh"

namespace hotplan::cuda::attention::varlen::flash {

/// Every thread of the block makes the same calls. A warp copies 4 of every 16 rows of a tile, and
/// each of its lanes finds one of those in the cache.
template <class S>
class CacheStream {
 public:
  __device__ CacheStream(const Work& work, const Job& job, std::uint32_t shared)
      : work_(work),
        places_(work.args, job.sequence, job.range.end),
        head_(job.group),
        key_(job.range.begin),
        page_(places_.page(own_key())),
        shared_(shared) {}

  /// How many tiles the loads run ahead.
  __device__ int lead() const { return work_.stages - 1; }

  /// Until the earliest of lead() tiles has arrived.
  __device__ void wait() const {
    static_assert(kMostStages == 4);
    lead() == 1 ? cp_async_wait<0>() : lead() == 2 ? cp_async_wait<1>() : cp_async_wait<2>();
    __syncthreads();
  }

  /// Starts on the next tile. What follows is then about the one that has arrived.
  __device__ void load_next() {
    if (key_ < places_.end()) {
      const Batch& args = work_.args;
      const int key = own_key();
      const int page = page_;
      key_ += S::kKeys;
      page_ = places_.page(own_key());
      const unsigned missing = __ballot_sync(kAllLanes, !args.table.has_page(page));
      const unsigned present = __ballot_sync(kAllLanes, key < places_.end()) & ~missing;
      const auto fill = [&](int at, const Operand& cache, std::int64_t depth) {
        const auto* const own = places_.row<typename S::Cache>(cache, head_, page, key);
        typename S::Rows(stage() + at)
            .template fill_where<S::kKeys>(
                [&](int row) { return pointer_of_lane(own, lane_of(row)); },
                [&](int row) { return (present >> lane_of(row) & 1U) != 0; },
                static_cast<int>(depth), args.alignment);
      };
      fill(0, args.k, args.depth);
      if (work_.values_at != 0) fill(S::kTileBytes, args.v, args.value_depth);
      missing_keys()[threadIdx.x / kWarpSize] = missing;
    }
    cp_async_commit();
    stage_ = stage_ == lead() ? 0 : stage_ + 1;
  }

  __device__ typename S::Keys keys() const { return typename S::Keys(stage()); }
  __device__ typename S::Values values() const {
    return typename S::Values(stage() + work_.values_at);
  }

  __device__ bool misses_pages() const {
    const uint4 words = *reinterpret_cast<const uint4*>(missing_keys());
    return (words.x | words.y | words.z | words.w) != 0;
  }
  /// For the scores of the tile's keys from `at` on.
  template <int Tiles>
  __device__ void hide_missing_pages(float (&scores)[Tiles][4], int at) const {
    hide_keys(scores, [&](unsigned key) {
      return (missing_keys()[(at + key) % 16 / 4] >> lane_of(at + key) & 1U) != 0;
    });
  }

 private:
  __device__ static int lane_of(unsigned row) { return row / 16 * 4 + row % 4; }
  __device__ int own_key() const {
    const unsigned lane = threadIdx.x % (S::kKeys / 4);
    return key_ + lane / 4 * 16 + threadIdx.x / kWarpSize * 4 + lane % 4;
  }
  __device__ std::uint32_t stage() const { return shared_ + stage_ * work_.stage_bytes; }
  /// A bit for each lane of each warp.
  __device__ unsigned* missing_keys() const {
    __shared__ __align__(16) unsigned words[kMostStages][kWarps];
    return words[stage_];
  }

  const Work& work_;
  KeyPlaces places_;
  int head_;
  int key_;   ///< The first of the next tile to load.
  int page_;  ///< Of the lane's key in that tile.
  std::uint32_t shared_;
  int stage_ = 0;
};

}  // namespace hotplan::cuda::attention::varlen::flash
