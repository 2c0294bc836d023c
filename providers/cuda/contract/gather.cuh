// Brings one slab of an input to shared memory, with zeros past its edges.
#pragma once

#include "common/cuda/address.cuh"
#include "common/cuda/numeric.cuh"
#include "common/cuda/tensor_core.cuh"
#include "cuda/contract/tables.cuh"

namespace hotplan::cuda::contract {

/// Neighbouring threads go along k or along the lanes, `Vector` elements each.
template <class Core, int Lanes, bool AlongK, int Vector>
__device__ void gather_as(typename Core::Element* slab, const typename Core::Element* input,
                          const int* lanes, const int* steps) {
  using Element = typename Core::Element;
  constexpr int kBytes = Vector * sizeof(Element);
  constexpr int kWidth = (AlongK ? Core::kDepth : Lanes) / Vector;
  constexpr int kHeight = AlongK ? Lanes : Core::kDepth;
  constexpr int kAcross = kWidth < Core::kThreads ? kWidth : Core::kThreads;
  constexpr int kDown = Core::kThreads / kAcross;
  constexpr int kRounds = (kHeight + kDown - 1) / kDown;
  constexpr int kAtOnce = kRounds < 8 ? kRounds : kRounds % 8 == 0 ? 8 : 4;
  const int first_row = threadIdx.x / kAcross;
  if (first_row >= kDown) return;
  const auto exists = [](int row) { return kHeight % (kDown * kAtOnce) == 0 || row < kHeight; };

#pragma unroll 1
  for (int column = threadIdx.x % kAcross * Vector; column < kWidth * Vector;
       column += kAcross * Vector) {
    const int across = (AlongK ? steps : lanes)[column];
    const auto target = [&](int row) {
      return slab +
             Core::template place<Lanes>(AlongK, AlongK ? row : column, AlongK ? column : row);
    };
#pragma unroll 1
    for (int round = 0; round < kRounds; round += kAtOnce) {
      // Each stage for several rows at once, so that their waits overlap.
      int downs[kAtOnce];
      [[maybe_unused]] Element held[kAtOnce];
#pragma unroll
      for (int at = 0; at < kAtOnce; ++at) {
        const int row = first_row + (round + at) * kDown;
        downs[at] = across != kAbsent && exists(row) ? (AlongK ? lanes : steps)[row] : kAbsent;
      }
#pragma unroll
      for (int at = 0; at < kAtOnce; ++at) {
        const int row = first_row + (round + at) * kDown;
        const bool present = downs[at] != kAbsent;
        const Element* const source = advanced(input, present ? across + downs[at] : 0);
        if constexpr (kBytes == 2) {
          held[at] = present ? *source : narrow<Element>(0);
        } else if constexpr (kBytes == 16) {
          if (exists(row)) cp_async(shared_address(target(row)), source, present);
        } else {
          if (exists(row)) cp_async_word<kBytes>(shared_address(target(row)), source, present);
        }
      }
      if constexpr (kBytes == 2) {
#pragma unroll
        for (int at = 0; at < kAtOnce; ++at) {
          const int row = first_row + (round + at) * kDown;
          if (exists(row)) *target(row) = held[at];
        }
      }
    }
  }
}

template <class Core, int Lanes>
__device__ void gather(const Side& side, typename Core::Element* slab,
                       const typename Core::Element* input, const int* lanes, const int* steps) {
  constexpr int kVector = 16 / sizeof(typename Core::Element);
  if (!side.reads_vectors) {
    if (side.along_k) return gather_as<Core, Lanes, true, 1>(slab, input, lanes, steps);
    return gather_as<Core, Lanes, false, 1>(slab, input, lanes, steps);
  }
  if constexpr (kVector == 8) {
    if (side.along_k) return gather_as<Core, Lanes, true, kVector>(slab, input, lanes, steps);
  }
  gather_as<Core, Lanes, false, kVector>(slab, input, lanes, steps);
}

}  // namespace hotplan::cuda::contract
