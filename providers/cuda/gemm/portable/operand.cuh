// One input's part of a stage: copied by cp.async, and read as the fragments of mma.sync.
#pragma once

#include "common/cuda/tensor_core.cuh"
#include "cuda/gemm/float8_pairs.cuh"
#include "cuda/gemm/portable/tiling.hpp"

namespace hotplan::cuda::gemm::portable {

inline constexpr int kThreads = 128;

/// A tile's rows of a, or its columns of b, are called lanes here.
struct Lanes {
  const char* first;
  std::int64_t stride;  ///< In elements, of the dimension that is not contiguous.
  int count;            ///< Of the tile, or of each half if there is a gap.
  int gap;  ///< From the first half's first lane to the second's, or 0 if it follows at once.
};

/// `Extent` lanes by kStepLength. 16-bit lines are swizzled by chunks of 16 bytes, and FP8 padded.
template <class T, bool AlongK, int Extent>
class Operand {
  static constexpr int kSize = sizeof(T);
  static constexpr int kLines = AlongK ? Extent : kStepLength;
  static constexpr int kChunks = (AlongK ? kStepLength : Extent) * kSize / 16;
  static constexpr int kPitch = 16 * (kSize == 2 ? kChunks : kChunks + 1);
  static constexpr int kLinesAtOnce = kThreads / kChunks;

 public:
  static constexpr int kBytes = kLines * kPitch;

  /// What lies past `length`, or past the last lane, becomes zeros.
  __device__ static void copy(std::uint32_t to, const Lanes& lanes, int first_k, int length) {
    const int chunk = threadIdx.x % kChunks;
    const int along = chunk * 16 / kSize;
#pragma unroll
    for (int first_line = 0; first_line < kLines; first_line += kLinesAtOnce) {
      const int line = first_line + threadIdx.x / kChunks;
      if (kLines < kLinesAtOnce && line >= kLines) break;
      const int k = first_k + (AlongK ? along : line);
      int lane = AlongK ? line : along;
      const bool apart = lanes.gap != 0 && lane >= Extent / 2;
      if (apart) lane -= Extent / 2;
      const bool present = lane < lanes.count && k < length;
      if (apart) lane += lanes.gap;
      const std::int64_t offset = AlongK ? lane * lanes.stride + k : k * lanes.stride + lane;
      cp_async(to + chunk_offset(line, chunk), lanes.first + offset * kSize, present);
    }
  }

  /// 16 lanes by the 16 values of k of this slice, as an MMA's first operand or as two second ones.
  template <class Element, bool First>
  __device__ static void read(std::uint32_t (&to)[4], std::uint32_t from, int first_lane,
                              int slice) {
    const int thread = threadIdx.x % kWarpSize;
    const auto lane_half = [](int quarter) { return First ? quarter % 2 : quarter / 2; };
    const auto k_half = [](int quarter) { return First ? quarter / 2 : quarter % 2; };
    if constexpr (kSize == 2 && AlongK) {
      ldmatrix(to, from + chunk_offset(first_lane + lane_half(thread / 8) * 8 + thread % 8,
                                       2 * slice + k_half(thread / 8)));
    } else if constexpr (kSize == 2) {
      ldmatrix_transposed(to, from + chunk_offset(16 * slice + k_half(thread / 8) * 8 + thread % 8,
                                                  first_lane / 8 + lane_half(thread / 8)));
    } else {
#pragma unroll
      for (int at = 0; at < 4; ++at) {
        const int lane = first_lane + thread / 4 + lane_half(at) * 8;
        const int k = 16 * slice + thread % 4 * 2 + k_half(at) * 8;
        to[at] = widen_float8_pair<Element>(
            AlongK ? load_shared_pair(from + lane * kPitch + k)
                   : load_shared_bytes(from + k * kPitch + lane, kPitch));
      }
    }
  }

 private:
  __device__ static int chunk_offset(int line, int chunk) {
    return line * kPitch + (kSize == 2 ? chunk ^ line % 8 : chunk) * 16;
  }

  __device__ static std::uint16_t load_shared_bytes(std::uint32_t from, int distance) {
    const volatile std::uint8_t* const first = shared_pointer<std::uint8_t>(from);
    return first[0] | first[distance] << 8U;
  }
};

}  // namespace hotplan::cuda::gemm::portable
