// The warp that loads keys, or values. TMA takes whole boxes of a page. The warp itself copies the
// keys of pages that boxes do not fit, and a sequence's last values: those past its length may be
// NaN, which a weight of 0 would not hide.
#pragma once

#include "common/cuda/tensor_core.cuh"
#include "cuda/varlen_attention/hopper/work.cuh"

namespace hotplan::cuda::attention::varlen::hopper {

template <class S, class Tiles>
class CacheLoader {
 public:
  __device__ CacheLoader(const Work& work, const Shared<S>& shared, const Tiles& tiles, bool values)
      : work_(work), shared_(shared), tiles_(tiles), values_(values) {}

  __device__ void run() {
    if (work_.box_keys != 0 && lane() == 0) prefetch_tensor_map(map());
    shared_.serve_jobs(lane() == 0, [&](const Job& job) {
      const int end = min(job.range.end + max(work_.box_keys - 1, 0) & -max(work_.box_keys, 1),
                          job.sequence.length);
#pragma unroll 1
      for (int key = job.range.begin; key < job.range.end; key += S::kKeys) load(job, key, end);
      __syncwarp();
    });
  }

 private:
  static constexpr int kWords = (S::kKeys + kWarpSize - 1) / kWarpSize;
  static constexpr int kElementBytes = S::kFloat8 ? 1 : 2;
  static constexpr int kNoPage = -1;

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ const CUtensorMap& map() const { return values_ ? work_.v : work_.k; }
  __device__ int first_column(const Job& job) const { return values_ ? job.first_column : 0; }

  /// Keys from `end` on, and those without a page, become zeros.
  __device__ void load(const Job& job, int key, int end) {
    const Batch& args = work_.args;
    const int box = work_.box_keys;
    const int count = min(end - key, S::kKeys);
    int pages[kWords];
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const int row = word * kWarpSize + lane();
      pages[word] = row < count && args.paged ? job.sequence.page_entry(args, key + row) : 0;
    }
    std::uint32_t missing[4] = {};
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const bool exists = args.table.has_page(pages[word]);
      missing[word] = __ballot_sync(kAllLanes, !exists);
      if (!exists || word * kWarpSize + lane() >= count) pages[word] = kNoPage;
    }
    if (!values_ && lane() == 0) {
      *shared_pointer<uint4>(Extras<S>(shared_).missing_keys(tile_)) = {missing[0], missing[1],
                                                                        missing[2], missing[3]};
    }
    ++tile_;

    KeyRange<int> copied{0, box == 0 ? S::kKeys : 0};
    if (box != 0 && values_ && (count & box - 1) != 0) copied = {count & -box, (count & -box) + box};
    tiles_.wait_until_empty(state_);
    const MBarrier full = tiles_.full(state_.stage);
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const int row = word * kWarpSize + lane();
      if (row >= S::kKeys || (row & box - 1) != 0 || copied.has(row)) continue;
      TmaCoordinates at{first_column(job) * kElementBytes / 2, job.group,
                        job.sequence.slot(args, key + row), pages[word]};
#pragma unroll
      for (int panel = 0; panel < Tiles::kPanels; ++panel, at.x += kPanelColumns)
        tma_load(tiles_.chunk(state_.stage, row, panel * 8), map(), at, full);
    }
    if (!copied.empty()) copy(job, key, copied, pages);
    __syncwarp();
    if (lane() == 0) {
      full.arrive_expecting((S::kKeys - copied.end + copied.begin) * Tiles::kPanels *
                            kPanelRowBytes);
    }
    state_.advance();
  }

  /// Eight lanes share a row.
  __device__ void copy(const Job& job, int key, KeyRange<int> rows,
                       const int (&pages)[kWords]) const {
    const Batch& args = work_.args;
    const Operand& cache = values_ ? args.v : args.k;
    const int first_byte = first_column(job) * kElementBytes + lane() % 8 * 16;
    const int bytes =
        static_cast<int>(values_ ? args.value_depth : args.depth) * kElementBytes - first_byte;
    const char* const head = static_cast<const char*>(cache.data) +
                             job.group * cache.head_stride * kElementBytes + first_byte;
    const Sequence<int> sequence = job.sequence;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const KeyRange<int> own = rows.within({word * kWarpSize, (word + 1) * kWarpSize});
#pragma unroll 2
      for (int first = own.begin; first < own.end; first += 4) {
        const int row = first + lane() / 8;
        const int page = __shfl_sync(kAllLanes, pages[word], row);
        const char* const from = head + sequence.offset(args, cache, page, key + row) * kElementBytes;
        const std::uint32_t to = tiles_.chunk(state_.stage, row, lane() % 8);
#pragma unroll
        for (int panel = 0; panel < Tiles::kPanels; ++panel) {
          cp_async(to + panel * Tiles::kPanelBytes, from + panel * kPanelRowBytes,
                   page != kNoPage && panel * kPanelRowBytes < bytes);
        }
      }
    }
    cp_async_commit();
    cp_async_wait<0>();
    fence_async_proxy();
  }

  const Work& work_;
  const Shared<S>& shared_;
  Tiles tiles_;
  bool values_;
  typename Tiles::State state_;
  unsigned tile_ = 0;
};

}  // namespace hotplan::cuda::attention::varlen::hopper
