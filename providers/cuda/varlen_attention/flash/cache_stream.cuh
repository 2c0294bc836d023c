// Brings a job's keys and values through the stages of shared memory. Their page numbers come the
// same way, as many tiles earlier.
#pragma once

#include <cstdint>

#include "cuda/attention/softmax.cuh"
#include "cuda/varlen_attention/flash/shape.cuh"
#include "cuda/varlen_attention/scheduler.cuh"

namespace hotplan::cuda::attention::varlen::flash {

/// Every thread of the block makes the same calls.
template <class S>
class CacheStream {
 public:
  /// Starts on the first page numbers.
  __device__ CacheStream(const Work& work, const Job& job, std::uint32_t shared)
      : work_(work), sequence_(job.sequence), head_(job.group), range_(job.range), shared_(shared) {
#pragma unroll 1
    for (int tile = 0; tile < lead(); ++tile) load_pages(tile);
    cp_async_commit();
  }

  /// How many tiles the loads run ahead.
  __device__ int lead() const { return work_.stages - 1; }
  __device__ int first_key(int tile) const { return range_.begin + tile * S::kKeys; }

  /// Waits for a tile, and starts loading a later one. Tiles count from -lead() on.
  __device__ void advance_to(int tile) {
    static_assert(kMostStages == 4);
    if (tile >= 0 || tile == -lead()) {
      tile < 0 || lead() == 1 ? cp_async_wait<0>()
      : lead() == 2           ? cp_async_wait<1>()
                              : cp_async_wait<2>();
      __syncthreads();
    }
    if (const int loaded = tile + lead(); first_key(loaded) < range_.end) {
      const Batch& args = work_.args;
#pragma unroll 1
      for (int at = 0; at <= work_.values_at; at += S::kTileBytes) {
        fill(loaded, shared_ + loading_ * work_.stage_bytes + at, at == 0 ? args.k : args.v,
             static_cast<int>(at == 0 ? args.depth : args.value_depth));
      }
      load_pages(loaded + lead());
    }
    cp_async_commit();
    loading_ = loading_ == lead() ? 0 : loading_ + 1;
  }

  /// Of the tile that has arrived.
  __device__ typename S::Keys keys() const { return typename S::Keys(arrived()); }
  __device__ typename S::Values values() const {
    return typename S::Values(arrived() + work_.values_at);
  }

  /// For the scores of a tile's keys from `at` on.
  template <int Tiles>
  __device__ void hide_missing_pages(float (&scores)[Tiles][4], int tile, int at) const {
    if (!work_.args.paged) return;
    const auto missing = [&](int key) { return !work_.args.table.has_page(pages(tile)[at + key]); };
    bool any = false;
#pragma unroll
    for (int key = 0; key < Tiles * 8; key += kWarpSize)
      any |= missing((key + threadIdx.x % kWarpSize) % (Tiles * 8));
    if (__any_sync(kAllLanes, any)) hide_keys(scores, missing);
  }

 private:
  __device__ static std::int32_t* pages(int tile) {
    __shared__ std::int32_t ring[2 * kMostStages][S::kKeys];
    return ring[tile % (2 * kMostStages)];
  }
  __device__ std::uint32_t arrived() const { return shared_ + loading_ * work_.stage_bytes; }

  __device__ void load_pages(int tile) const {
    const int key = first_key(tile) + threadIdx.x;
    if (!work_.args.paged || threadIdx.x >= S::kKeys) return;
    cp_async_word<4>(shared_address(pages(tile) + threadIdx.x),
                     &sequence_.page_entry(work_.args, min(key, sequence_.length - 1)),
                     key < range_.end);
  }

  __device__ void fill(int tile, std::uint32_t to, const Operand& cache, int depth) const {
    using Cache = typename S::Cache;
    const Batch& args = work_.args;
    const int key = first_key(tile);
    const std::int32_t* const own_pages = pages(tile);
    const auto page = [&](int row) { return args.paged ? own_pages[row] : 0; };
    const Cache* const head = static_cast<const Cache*>(cache.data) + head_ * cache.head_stride;
    typename S::Rows(to).template fill_where<S::kKeys>(
        [&](int row) { return head + sequence_.offset(args, cache, page(row), key + row); },
        [&](int row) { return key + row < range_.end && args.table.has_page(page(row)); }, depth,
        args.alignment);
  }

  const Work& work_;
  Sequence<int> sequence_;
  int head_;
  KeyRange<int> range_;
  std::uint32_t shared_;
  int loading_ = 0;  ///< The stage of the next load, which is that of the tile that has arrived.
};

}  // namespace hotplan::cuda::attention::varlen::flash
