// The warp that loads keys, or values. TMA takes whole boxes of a page. The warp itself copies the
// keys of pages that boxes do not fit, and a sequence's last values: those past its length may be
// NaN, which a weight of 0 would not hide.
#pragma once

#include <climits>
#include <cstdint>
#include <type_traits>

#include "cuda/varlen_attention/hopper/work.cuh"

namespace hotplan::cuda::attention::varlen::hopper {

template <class S, class Tiles>
class CacheLoader {
 public:
  __device__ CacheLoader(const Work& work, const Shared<S>& shared, const Tiles& tiles, bool values)
      : work_(work), shared_(shared), tiles_(tiles), values_(values) {}

  __device__ void run() {
    if (work_.box_shift != 0 && lane() == 0) prefetch_tensor_map(map());
    shared_.serve_jobs(lane() == 0, [&](const Job& job) {
      work_.box_shift != 0 ? load_boxes(job) : load_rows(job);
      __syncwarp();
    });
  }

 private:
  using Cache = std::conditional_t<S::kFloat8, std::uint8_t, std::uint16_t>;
  static constexpr int kWords = (S::kKeys + kWarpSize - 1) / kWarpSize;
  static constexpr int kRowBytes = Tiles::kPanels * kPanelRowBytes;

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ const CUtensorMap& map() const { return values_ ? work_.v : work_.k; }
  __device__ int first_column(const Job& job) const { return values_ ? job.first_column : 0; }

  /// Each lane finds one box, a tile ahead. TMA reads a page of -1 as zeros.
  __device__ void load_boxes(const Job& job) {
    const int shift = work_.box_shift;
    const int box = 1 << shift;
    const int boxes = S::kKeys >> shift;
    const int own = lane() < boxes ? lane() << shift : 0;
    const int head = job.group;
    const int column = first_column(job) * sizeof(Cache) / 2;
    const auto [begin, end] = job.range;
    const KeyPlaces places(work_.args, job.sequence, min(end + box - 1 & -box, job.sequence.length));
    const int cut = values_ && (places.end() & box - 1) != 0 ? places.end() & -box : INT_MAX;
    int next_page = places.page(begin + own);
#pragma unroll 1
    for (int key = begin; key < end; key += S::kKeys) {
      const bool exists = work_.args.table.has_page(next_page);
      const int page = exists && key + own < places.end() ? next_page : -1;
      const int slot = places.slot(key + own);
      next_page = places.page(key + S::kKeys + own);
      report(job, key, {__ballot_sync(kAllLanes, !exists), 0, 0, 0});
      const int cut_box = min(cut - key >> shift, boxes);
      tiles_.wait_until_empty(state_);
      const std::uint32_t tile = tiles_.tile(state_.stage);
      const MBarrier full = tiles_.full(state_.stage);
#pragma unroll 4
      for (int at = 0; at < boxes; ++at) {
        TmaCoordinates from{column, head, __shfl_sync(kAllLanes, slot, at),
                            __shfl_sync(kAllLanes, page, at)};
        if (at == cut_box || !elect_one()) continue;
#pragma unroll
        for (int panel = 0; panel < Tiles::kPanels; ++panel, from.x += kPanelColumns)
          tma_load(tile + (at << shift) * kPanelRowBytes + panel * Tiles::kPanelBytes, map(), from, full);
      }
      if (cut_box < boxes) {
        copy_rows(job, places, __shfl_sync(kAllLanes, page, cut_box), cut, cut - key, box);
        finish_copies();
      }
      hand_over((cut_box < boxes ? S::kKeys - box : S::kKeys) * kRowBytes);
    }
  }

  /// Each lane finds one key in 32.
  __device__ void load_rows(const Job& job) {
    const KeyPlaces places(work_.args, job.sequence, job.range.end);
    int pages[kWords];
    const auto look_up = [&](int key) {
#pragma unroll
      for (int word = 0; word < kWords; ++word)
        pages[word] = places.page(key + min(word * kWarpSize + lane(), S::kKeys - 1));
    };
    look_up(job.range.begin);
#pragma unroll 1
    for (int key = job.range.begin; key < places.end(); key += S::kKeys) {
      unsigned missing[4] = {};
#pragma unroll
      for (int word = 0; word < kWords; ++word)
        missing[word] = __ballot_sync(kAllLanes, !work_.args.table.has_page(pages[word]));
      report(job, key, {missing[0], missing[1], missing[2], missing[3]});
      tiles_.wait_until_empty(state_);
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        const int row = word * kWarpSize;
        copy_rows(job, places, pages[word], key + row, row, min(S::kKeys - row, kWarpSize));
      }
      look_up(key + S::kKeys);
      finish_copies();
      hand_over(0);
    }
  }

  /// Starts on up to 32 keys, for each of which a lane gives the page. Eight lanes share a row.
  __device__ void copy_rows(const Job& job, const KeyPlaces& places, int page, int first_key,
                            int first_row, int count) const {
    const Batch& args = work_.args;
    const int column = first_column(job) + lane() % 8 * 16 / sizeof(Cache);
    const int bytes =
        (static_cast<int>(values_ ? args.value_depth : args.depth) - column) * sizeof(Cache);
    const int key = first_key + lane();
    const unsigned present =
        __ballot_sync(kAllLanes, key < places.end() && args.table.has_page(page)) >> lane() / 8;
    const Operand& cache = values_ ? args.v : args.k;
    const Cache* const own = static_cast<const Cache*>(cache.data) + job.group * cache.head_stride +
                             KeyPlaces::offset(cache, page, places.slot(key));
    const std::uint32_t rows[] = {tiles_.chunk(state_.stage, first_row + lane() / 8, lane() % 8),
                                  tiles_.chunk(state_.stage, first_row + lane() / 8 + 4, lane() % 8)};
#pragma unroll 2
    for (int first = 0; first < count; first += 8) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = first + half * 4;
        const Cache* const from = pointer_of_lane(own, row + lane() / 8) + column;
#pragma unroll
        for (int panel = 0; panel < Tiles::kPanels; ++panel) {
          cp_async(rows[half] + first * kPanelRowBytes + panel * Tiles::kPanelBytes,
                   from + panel * kPanelRowBytes / sizeof(Cache),
                   (present >> row & 1U) != 0 && panel * kPanelRowBytes < bytes);
        }
      }
    }
  }

  /// The loader of keys tells the consumers of `missing` pages, and the scheduler how far it is.
  __device__ void report(const Job& job, int key, uint4 missing) {
    const Extras<S> extras(shared_);
    if (!values_ && lane() == 0) {
      *shared_pointer<uint4>(extras.missing_keys(tile_)) = missing;
      const int left = job.range.end - key;
      if (left > kKeysAhead && left <= kKeysAhead + S::kKeys) extras.nearly_loaded.arrive();
    }
    ++tile_;
  }

  __device__ void hand_over(int tma_bytes) {
    if (lane() == 0) tiles_.full(state_.stage).arrive_expecting(tma_bytes);
    state_.advance();
  }

  const Work& work_;
  const Shared<S>& shared_;
  Tiles tiles_;
  bool values_;
  typename Tiles::State state_;
  unsigned tile_ = 0;
};

}  // namespace hotplan::cuda::attention::varlen::hopper
