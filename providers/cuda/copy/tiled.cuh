// Reads a box in x's order into shared memory, and writes it from there in out's. All boxes are
// alike, so each thread works out once where its words lie, and then takes box after box.
#pragma once

#include <cstdint>
#include <type_traits>

#include "common/cuda/address.cuh"
#include "common/cuda/launch.cuh"
#include "common/cuda/shared_memory.cuh"
#include "cuda/copy/box_place.cuh"
#include "cuda/copy/conversion.cuh"
#include "cuda/copy/tiling.hpp"

namespace hotplan::cuda::copy {

enum class Mode : std::uint8_t {
  moves,
  pairs,  ///< Moves 2-byte words, two at a time in both directions.
  converts,
};

template <class TheWord, Mode TheMode, int Threads, int Items, int Blocks>
struct Config {
  using Word = TheWord;
  static constexpr Mode kMode = TheMode;
  static constexpr int kThreads = Threads;
  static constexpr int kItems = Items;    ///< For each thread, in each direction.
  static constexpr int kBlocks = Blocks;  ///< On one multiprocessor.
  static constexpr int kWordsPerItem = TheMode == Mode::pairs ? 2 : 1;
  using Item = std::conditional_t<TheMode == Mode::pairs, std::uint32_t, Word>;
  static constexpr BoxLimits kLimits{sizeof(Word), Threads * Items * kWordsPerItem,
                                     TheMode == Mode::pairs ? Piece::pair : Piece::word};
  static_assert(Items <= 16 && kLimits.capacity * sizeof(Word) * 3 / 2 <= 48 * 1024);
};

struct TiledArguments {
  const void* x;
  void* out;
  Conversion conversion;
  Tiling tiling;
};

/// Where a thread's items lie. Masks and places in shared memory have the reads in their low half
/// and the writes in their high one, since registers decide how many loads are in flight.
template <class C>
struct ThreadOffsets {
  static constexpr int kHalf = 16;

  __device__ explicit ThreadOffsets(const Tiling& tiling) {
    locate(tiling, tiling.read, 0, x);
    locate(tiling, tiling.write, kHalf, out);
  }

  __device__ void locate(const Tiling& tiling, const BoxOrder& order, int half,
                         int (&offsets)[C::kItems]) {
    std::uint32_t rests[C::kItems];
#pragma unroll
    for (int item = 0; item < C::kItems; ++item) {
      rests[item] = (item * C::kThreads + threadIdx.x) * C::kWordsPerItem;
      if (static_cast<int>(rests[item]) < tiling.box_volume)
        inside |= 1U << (item + half);
      else
        rests[item] = 0;
    }
#pragma unroll 1
    for (int dim = 0; dim < order.rank; ++dim) {
      const BoxOrder::Dimension& dimension = order.dimensions[dim];
      const int last_size = dimension.cut < 0 ? 0 : tiling.grid.last_sizes[dimension.cut];
      unsigned past = 0;
#pragma unroll
      for (int item = 0; item < C::kItems; ++item) {
        const int index = dimension.size.peel(rests[item]);
        offsets[item] += index * dimension.stride;
        shared[item] += static_cast<unsigned>(index * dimension.shared_stride) << half;
        if (index >= last_size) past |= 1U << (item + half);
      }
      if (dimension.cut == 0) past_first_cut |= past;
      if (dimension.cut == 1) past_second_cut |= past;
    }
  }

  __device__ unsigned present_in(const BoxPlace& box) const {
    return inside & ~((box.cuts & 1U) != 0 ? past_first_cut : 0) &
           ~((box.cuts & 2U) != 0 ? past_second_cut : 0);
  }

  int x[C::kItems] = {};
  int out[C::kItems] = {};
  unsigned shared[C::kItems] = {};
  unsigned inside = 0;
  unsigned past_first_cut = 0;
  unsigned past_second_cut = 0;
};

/// Narrow loads ask L2 for their neighbourhood too.
template <class Item>
__device__ Item load(const Item* source) {
  Item item;
  if constexpr (sizeof(Item) == 2) {
    asm volatile("ld.global.L2::256B.u16 %0, [%1];" : "=h"(item) : "l"(source));
  } else if constexpr (sizeof(Item) == 4) {
    asm volatile("ld.global.L2::256B.u32 %0, [%1];" : "=r"(item) : "l"(source));
  } else {
    item = *source;
  }
  return item;
}

template <class C>
__global__ void __launch_bounds__(C::kThreads, C::kBlocks)
    tiled_copy(const __grid_constant__ TiledArguments args) {
  using Word = typename C::Word;
  using Item = typename C::Item;
  constexpr int kHalf = ThreadOffsets<C>::kHalf;
  const Tiling& tiling = args.tiling;
  Word* const staged = dynamic_shared_memory<Word>();
  const ThreadOffsets<C> offsets(tiling);
  Item held[C::kItems] = {};

  const auto fetch = [&](const BoxPlace& box) {
    const Word* const x = static_cast<const Word*>(args.x) + box.x;
    const unsigned present = offsets.present_in(box);
#pragma unroll
    for (int item = 0; item < C::kItems; ++item) {
      const auto* const source = reinterpret_cast<const Item*>(advanced(x, offsets.x[item]));
      if ((present >> item & 1U) != 0) held[item] = load(source);
    }
  };
  const auto deliver = [&](const BoxPlace& box) {
    const unsigned present = offsets.present_in(box) >> kHalf;
    // All reads first, so that their waits overlap.
    Item transposed[C::kItems];
#pragma unroll
    for (int item = 0; item < C::kItems; ++item) {
      const Word* const from = staged + (offsets.shared[item] >> kHalf);
      transposed[item] = *from;
      if constexpr (C::kMode == Mode::pairs) {
        transposed[item] |= Item{from[tiling.write.dimensions[0].shared_stride]} << 16U;
      }
    }
    const auto write = [&](auto* out, const auto& convert) {
      using Written = decltype(convert(transposed[0]));
#pragma unroll
      for (int item = 0; item < C::kItems; ++item) {
        auto* const target = reinterpret_cast<Written*>(advanced(out + box.out, offsets.out[item]));
        if ((present >> item & 1U) != 0) *target = convert(transposed[item]);
      }
    };
    if constexpr (C::kMode == Mode::converts) {
      with_converter<Word>(args.conversion, [&](auto convert) {
        write(static_cast<decltype(convert(Word{}))*>(args.out), convert);
      });
    } else {
      write(static_cast<Word*>(args.out), [](Item item) { return item; });
    }
  };

  BoxPlace box(tiling.grid, blockIdx.x);
  pdl_launch_dependents();
  pdl_wait();
  fetch(box);
  for (std::uint32_t number = blockIdx.x + gridDim.x;; number += gridDim.x) {
    const BoxPlace next(tiling.grid, number);
#pragma unroll
    for (int item = 0; item < C::kItems; ++item) {
      if ((offsets.inside >> item & 1U) != 0) {
        *reinterpret_cast<Item*>(staged + (offsets.shared[item] & 0xffffU)) = held[item];
      }
    }
    if (number < tiling.grid.boxes) fetch(next);
    __syncthreads();
    deliver(box);
    if (number >= tiling.grid.boxes) return;
    box = next;
    __syncthreads();
  }
}

}  // namespace hotplan::cuda::copy
