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
  /// `shared` is the first stage. The first page numbers have arrived once the thread has waited
  /// for its copies.
  __device__ CacheStream(const Work& work, const Job& job, std::uint32_t shared)
      : work_(work),
        places_(work.args, job.sequence, job.range.end),
        k_(head(work.args.k, job)),
        v_(head(work.args.v, job)),
        key_(job.range.begin),
        shared_(__shfl_sync(kAllLanes, shared, 0)) {
#pragma unroll 1
    for (int tile = 0; tile < lead(); ++tile) load_page(own_key() + tile * S::kKeys, tile);
    cp_async_commit();
  }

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
      const int page = *shared_pointer<const int>(own_page(stage_));
      key_ += S::kKeys;
      load_page(key + lead() * S::kKeys, stage_ == 0 ? lead() : stage_ - 1);
      const unsigned missing = __ballot_sync(kAllLanes, !args.table.has_page(page));
      const unsigned present = __ballot_sync(kAllLanes, key < places_.end()) & ~missing;
      const int slot = places_.slot(key);
      const auto fill = [&](int at, const Cache* head, const Operand& cache, std::int64_t depth) {
        const Cache* const own = head + KeyPlaces::offset(cache, page, slot);
        if (!S::kTakesAnyAlignment || args.alignment == 16) {
          fill_rows(stage() + at, own, present, static_cast<int>(depth), 16);
        } else if constexpr (S::kTakesAnyAlignment) {
          fill_unaligned_rows(stage() + at, own, present, static_cast<int>(depth), args.alignment);
        }
      };
      fill(0, k_, args.k, args.depth);
      if (work_.values_at != 0) fill(S::kTileBytes, v_, args.v, args.value_depth);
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
  using Cache = typename S::Cache;

  __device__ static const Cache* head(const Operand& cache, const Job& job) {
    return kept_in_registers(static_cast<const Cache*>(cache.data) + job.group * cache.head_stride);
  }

  /// From each lane's `own` row, if its bit is in `present`.
  __device__ static void fill_rows(std::uint32_t to, const Cache* own, unsigned present, int depth,
                                   int alignment) {
    const unsigned first = threadIdx.x / 8 % 4;
    const auto pass = [](int row) { return (row - static_cast<int>(threadIdx.x / 8)) / 4; };
    typename S::Rows(to).template fill_where<S::kKeys>(
        [&](int row) { return pointer_of_lane(own, first + pass(row)); },
        [&](int row) { return (present >> first & 1U << pass(row)) != 0; }, depth, alignment);
  }
  /// Inlined, it would slow the loop for aligned rows too.
  __device__ __noinline__ static void fill_unaligned_rows(std::uint32_t to, const Cache* own,
                                                          unsigned present, int depth,
                                                          int alignment) {
    __builtin_assume(alignment != 16);
    fill_rows(to, own, present, depth, alignment);
  }

  __device__ static int lane_of(unsigned row) { return row / 16 * 4 + row % 4; }
  __device__ int own_key() const {
    const unsigned lane = threadIdx.x % (S::kKeys / 4);
    return key_ + lane / 4 * 16 + threadIdx.x / kWarpSize * 4 + lane % 4;
  }
  __device__ std::uint32_t stage() const { return shared_ + stage_ * work_.stage_bytes; }
  __device__ std::uint32_t own_page(int stage) const {
    return shared_ - kBytesBeforeStages + (stage * kThreads + threadIdx.x) * sizeof(int);
  }
  /// A plain load would return only after the copies before it, and so leave one tile in flight.
  __device__ void load_page(int key, int stage) const {
    cp_async_word<sizeof(int)>(own_page(stage), places_.entry(key), places_.has_entry(key));
  }
  /// A bit for each lane of each warp.
  __device__ unsigned* missing_keys() const {
    return shared_pointer<unsigned>(shared_ - (stage_ + 1) * sizeof(uint4));
  }

  const Work& work_;
  KeyPlaces places_;
  const Cache* k_;
  const Cache* v_;
  int key_;  ///< The first of the next tile to load.
  std::uint32_t shared_;
  int stage_ = 0;
};

}  // namespace hotplan::cuda::attention::varlen::flash
