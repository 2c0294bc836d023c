// Moves the runs of a box between a tensor and its image in shared memory.
#pragma once

#include <cstdint>

#include "common/cuda/warp.cuh"
#include "cuda/copy/box_place.cuh"
#include "cuda/copy/runs.hpp"
#include "cuda/sm90/tma.cuh"

namespace hotplan::cuda::copy {

/// How far into its chunk a word lies.
__device__ inline int within_chunk(std::int64_t word) {
  return static_cast<int>(word) & (kChunkWords - 1);
}

/// For the whole block together.
__device__ inline void list_runs(const Runs& runs, const BoxGrid& grid, RunStart* table) {
  for (int run = threadIdx.x; run < runs.count; run += blockDim.x) {
    std::uint32_t rest = run;
    RunStart start{};
#pragma unroll 1
    for (int dim = 0; dim < runs.starts.rank; ++dim) {
      const auto& [size, stride, in_image, cut] = runs.starts.dimensions[dim];
      const int index = size.peel(rest);
      start.offset += index * stride;
      start.in_image += index * in_image;
      if (cut >= 0 && index >= grid.last_sizes[cut]) start.past_cuts |= 1U << cut;
    }
    table[run] = start;
  }
}

/// One thread of several whole warps, which share the runs.
template <int Threads>
class RunMover {
 public:
  __device__ RunMover(const Runs& runs, const RunStart* table, int thread)
      : runs_(runs), table_(table), thread_(thread) {}

  /// Fetches whole chunks, except past the end of x. It arrives once at `filled`.
  __device__ void fetch(const NarrowWord* x, std::int64_t x_words, const BoxPlace& box,
                        NarrowWord* image, MBarrier filled) const {
    const int length = length_in(box);
    int bytes = 0;
    for (int run = first_run(); run < runs_.count; run += Threads) {
      const RunStart start = table_[run];
      if ((start.past_cuts & box.cuts) != 0) continue;
      const int before = within_chunk(box.x + start.offset);
      const std::int64_t first = box.x + start.offset - before;
      NarrowWord* const to = image + within_chunk(box.x) + start.in_image - before;
      int words = (before + length + kChunkWords - 1) & -kChunkWords;
      if (first + words > x_words) {
        words -= kChunkWords;
#pragma unroll 1
        for (int at = words; at < before + length; ++at) to[at] = x[first + at];
        fence_async_proxy();
      }
      if (words > 0) tma_load_bytes(to, x + first, words * kWordBytes, filled);
      bytes += words * kWordBytes;
    }
    filled.arrive_expecting(bytes);
  }

  /// Returns once this thread has no more use for the image.
  __device__ void deliver(const NarrowWord* image, const BoxPlace& box, NarrowWord* out) const {
    const int length = length_in(box);
    image += within_chunk(box.out);
    out += box.out;
    for (int run = first_run(); run < runs_.count; run += Threads) {
      const RunStart start = table_[run];
      const int head = head_of(box, start);
      const int words = (length - head) & -kChunkWords;
      if ((start.past_cuts & box.cuts) != 0 || words == 0) continue;
      tma_store_bytes(out + (start.offset + head), image + start.in_image + head,
                      words * kWordBytes);
    }
    if (runs_.ragged) deliver_ends(image, box, out);
    tma_store_wait();
  }

 private:
  static constexpr int kWordBytes = sizeof(NarrowWord);

  /// The words before each run's first whole chunk, and those after its last.
  __device__ void deliver_ends(const NarrowWord* image, const BoxPlace& box,
                               NarrowWord* out) const {
    constexpr int kRunsAtOnce = Threads / (2 * kChunkWords);
    constexpr int kBatch = 4;
    const int length = length_in(box);
    const int slot = thread_ % kChunkWords;
    const bool at_head = (thread_ & kChunkWords) == 0;
    for (int first = thread_ / (2 * kChunkWords); first < runs_.count;
         first += kBatch * kRunsAtOnce) {
      // All reads first, so that their waits overlap.
      NarrowWord words[kBatch];
      int offsets[kBatch];
      bool present[kBatch];
#pragma unroll
      for (int item = 0; item < kBatch; ++item) {
        const int run = first + (item * kRunsAtOnce);
        const RunStart start = table_[min(run, runs_.count - 1)];
        const int head = head_of(box, start);
        const int at = slot + (at_head ? 0 : length - within_chunk(length - head));
        present[item] = (run < runs_.count) & ((start.past_cuts & box.cuts) == 0) &
                        (at < (at_head ? head : length));
        words[item] = image[start.in_image + at];
        offsets[item] = start.offset + at;
      }
#pragma unroll
      for (int item = 0; item < kBatch; ++item) {
        if (present[item]) out[offsets[item]] = words[item];
      }
    }
  }

  /// A warp starts its lanes' copies one by one, so neighbouring runs go to different warps.
  __device__ int first_run() const {
    return (thread_ % kWarpSize * (Threads / kWarpSize)) + (thread_ / kWarpSize);
  }
  __device__ int length_in(const BoxPlace& box) const {
    return (box.cuts & runs_.cut_mask) != 0 ? runs_.last_length : runs_.length;
  }
  __device__ int head_of(const BoxPlace& box, RunStart start) const {
    return min(within_chunk(-(box.out + start.offset)), length_in(box));
  }

  const Runs& runs_;
  const RunStart* table_;
  int thread_;
};

}  // namespace hotplan::cuda::copy
