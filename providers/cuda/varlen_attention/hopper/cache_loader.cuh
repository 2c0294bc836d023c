// The warp that loads keys, or values. TMA takes whole boxes of a page. The warp itself copies the
// keys of pages that boxes do not fit, and a sequence's last values: those past its length may be
// NaN, which a weight of 0 would not hide.
#pragma once

#include <climits>
#include <cstdint>
#include <type_traits>

#include "cuda/sm90/synchronization.cuh"
#include "cuda/varlen_attention/hopper/work.cuh"

namespace hotplan::cuda::attention::varlen::hopper {

template <class S, class Tiles>
class CacheLoader {
 public:
  __device__ CacheLoader(const Work& work, const Shared<S>& shared, const Tiles& tiles, bool values)
      : work_(work), shared_(shared), tiles_(tiles), values_(values) {}

  __device__ void run() {
    if (work_.box_shift != 0 && lane() == 0) prefetch_tensor_map(map());
    shared_.serve_jobs(lane() == 0, [&](const AwaitedJob& job) {
      signal_key_ = signal_key(job);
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

  /// The first key of the tile before which the job counts as nearly loaded.
  __device__ int signal_key(const AwaitedJob& job) const {
    if (values_ || !job.is_awaited) return -1;
    const int early = max(job.range.end - job.range.begin - kKeysAhead, 0);
    return job.range.begin + early / S::kKeys * S::kKeys;
  }

  /// Every instruction here is one less for the consumers. So the lanes find the boxes of several
  /// tiles at once, and a round ahead. TMA reads a page of -1 as zeros.
  __device__ void load_boxes(const Job& job) {
    const int shift = work_.box_shift;
    const int box = 1 << shift;
    const int boxes = S::kKeys >> shift;
    const int round = (boxes > 8 ? 2 : 4) * S::kKeys;
    const int own = min(lane() << shift, round - box);
    const TmaCoordinates first{static_cast<int>(first_column(job) * sizeof(Cache) / 2), job.group,
                               0, 0};
    const auto [begin, end] = job.range;
    const KeyPlaces places(work_.args, job.sequence,
                           min(end + box - 1 & -box, job.sequence.length));
    const int cut = values_ && (places.end() & box - 1) != 0 ? places.end() & -box : INT_MAX;
    const bool usual = shift == 4 && work_.args.paged && work_.args.table.page_size == 16;
    int next_page = places.page(begin + own);
#pragma unroll 1
    for (int key = begin; key < end;) {
      const bool exists = work_.args.table.has_page(next_page);
      const unsigned missing = __ballot_sync(kAllLanes, !exists);
      const int page = exists && key + own < places.end() ? next_page : -1;
      const int slot = places.slot(key + own);
      next_page = places.page(key + round + own);
      const int stop = min(key + round, end);
#pragma unroll 1
      for (int first_lane = 0; key < stop; key += S::kKeys, first_lane += boxes) {
        report(key, {missing >> first_lane & (1U << boxes) - 1, 0, 0, 0});
        const auto of_box = [&](int value, int at) {
          return __shfl_sync(kAllLanes, value, first_lane + at);
        };
        int copied = 0;
        if (usual && cut - key >= S::kKeys) {
          tiles_.wait_until_empty(state_);
#pragma unroll
          for (int at = 0; at < S::kKeys / 16; ++at) {
            const int own_page = of_box(page, at);
            if (elect_one()) load_box(first, at * 16, 0, own_page);
          }
        } else {
          const int cut_box = cut - key >> shift;
          tiles_.wait_until_empty(state_);
#pragma unroll 1
          for (int at = 0; at < boxes; ++at) {
            const int own_slot = of_box(slot, at);
            const int own_page = of_box(page, at);
            if (at != cut_box && elect_one()) load_box(first, at << shift, own_slot, own_page);
          }
          if (cut_box < boxes) {
#pragma unroll 1
            for (; copied < box; copied += min(box, kWarpSize)) {
              copy_rows(job, places, of_box(page, cut_box), cut + copied, cut - key + copied,
                        min(box, kWarpSize));
            }
            finish_copies();
          }
        }
        hand_over((S::kKeys - copied) * kRowBytes);
      }
    }
  }

  __device__ void load_box(TmaCoordinates first, int row, int slot, int page) const {
#pragma unroll
    for (int panel = 0; panel < Tiles::kPanels; ++panel) {
      tma_load(tiles_.tile(state_.stage) + row * kPanelRowBytes + panel * Tiles::kPanelBytes, map(),
               {first.x + panel * kPanelColumns, first.y, slot, page}, tiles_.full(state_.stage));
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
      report(key, {missing[0], missing[1], missing[2], missing[3]});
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
    const std::uint32_t rows[] = {
        tiles_.chunk(state_.stage, first_row + lane() / 8, lane() % 8),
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
  __device__ void report(int key, uint4 missing) {
    const Extras<S> extras(shared_);
    if (!values_ && lane() == 0) {
      *shared_pointer<uint4>(extras.missing_keys(tile_)) = missing;
      if (key == signal_key_) extras.nearly_loaded.arrive();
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
  int signal_key_;
};

}  // namespace hotplan::cuda::attention::varlen::hopper
