// Transposes a box's image of x into its image of out, word by word in shared memory.
#pragma once

#include <cstdint>

#include "common/cuda/shared_memory.cuh"
#include "cuda/copy/runs.hpp"

namespace hotplan::cuda::copy {

/// A thread's words, which have the same places in the two images of every box.
template <int Threads, int Items>
class Transposer {
 public:
  /// Items past the box's end are written here, which is faster than skipping them.
  static constexpr int kSpareWords = Threads + kChunkWords;

  __device__ Transposer(const Chunking& chunking, int thread) : volume_(chunking.box_volume) {
    const unsigned spare = chunking.out.image_words - kSpareWords + thread;
#pragma unroll
    for (int first = 0; first < Items; first += kBatch) {
      std::uint32_t rests[kBatch];
#pragma unroll
      for (int at = 0; at < kBatch; ++at) rests[at] = ((first + at) * Threads) + thread;
#pragma unroll 1
      for (int dim = 0; dim < chunking.transpose.rank; ++dim) {
        const BoxOrder::Dimension& dimension = chunking.transpose.dimensions[dim];
        const unsigned strides = dimension.stride | (unsigned(dimension.shared_stride) << 16U);
#pragma unroll
        for (int at = 0; at < kBatch; ++at) {
          places_[first + at] += dimension.size.peel(rests[at]) * strides;
        }
      }
#pragma unroll
      for (int at = 0; at < kBatch; ++at) {
        if (rests[at] != 0) places_[first + at] = spare << 16U;
      }
    }
  }

  __device__ void transpose(const NarrowWord* from, NarrowWord* to) const {
#pragma unroll
    for (int first = 0; first < Items; first += kBatch) {
      if (first * Threads >= volume_) return;
      NarrowWord words[kBatch];
#pragma unroll
      for (int at = 0; at < kBatch; ++at) words[at] = *place<0>(from, places_[first + at]);
#pragma unroll
      for (int at = 0; at < kBatch; ++at) *place<1>(to, places_[first + at]) = words[at];
    }
  }

 private:
  static constexpr int kBatch = 8;
  static_assert(Items % kBatch == 0);

  /// A dot product unpacks, scales and adds in one instruction.
  template <int Half, class Word>
  __device__ static Word* place(Word* image, unsigned places) {
    const unsigned scales = unsigned{sizeof(Word)} << (8U * Half);
    return static_cast<Word*>(
        __cvta_shared_to_generic(__dp2a_lo(places, scales, shared_address(image))));
  }

  int volume_;
  unsigned places_[Items] = {};  ///< In x's image in the low half, and in out's in the high one.
};

}  // namespace hotplan::cuda::copy
