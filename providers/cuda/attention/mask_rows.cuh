// The mask of a warp's 16 rows, on its way through shared memory to their scores.
#pragma once

#include <cstdint>

#include "cuda/attention/softmax.cuh"

namespace hotplan::cuda::attention {

/// Where a warp stages its mask. Rows are copied in aligned chunks of 16 bytes, wherever they
/// start, so each has one chunk more than its keys need.
struct MaskBuffer {
  __host__ __device__ static constexpr int bytes(int row_bytes) { return 16 * (row_bytes + 16); }
  __device__ std::uint32_t row(int number) const { return address + number * (row_bytes + 16); }

  std::uint32_t address;
  int row_bytes;  ///< A multiple of 16, up to 512.
};

__device__ inline float2 widen_aligned_pair(const float* pair) {
  return *reinterpret_cast<const float2*>(pair);
}
__device__ inline float2 widen_aligned_pair(const __half* pair) {
  return __half22float2(*reinterpret_cast<const __half2*>(pair));
}
/// In two instructions, where CUDA's own conversion takes three.
__device__ inline float2 widen_aligned_pair(const __nv_bfloat16* pair) {
  const std::uint32_t bits = *reinterpret_cast<const std::uint32_t*>(pair);
  return {__uint_as_float(bits << 16U), __uint_as_float(bits & 0xffff0000U)};
}

class MaskRows {
 public:
  MaskRows() = default;
  __device__ MaskRows(const Arguments& args, const HeadGroup<int>& group, int first_row) {
    const int row = min(first_row + lane() % 16, group.rows() - 1);
    const Operand& mask = args.mask;
    start_ = reinterpret_cast<std::intptr_t>(mask.data) +
             group.offset(row, mask.batch_stride, mask.head_stride, mask.row_stride) *
                 args.mask_element_bytes;
  }

  /// Starts copying as many keys from `key` on as the buffer holds, and at most `count`. The caller
  /// commits and waits. What stands for keys that do not exist is undefined.
  __device__ void stage(const Arguments& args, MaskBuffer to, int key, int count) const {
    const int size = args.mask_element_bytes;
    const int bytes = min(count * size, to.row_bytes);
    if (args.mask.column_stride != 1) return stage_elements(args, to, key, bytes >> size / 2);
    const std::intptr_t first = start_ + std::intptr_t{key} * size;
    const std::intptr_t aligned = first & ~std::intptr_t{15};
    if (key < 0 || args.small_mask || args.one_mask_row ||
        __any_sync(kAllLanes,
                   aligned + bytes + 16 > reinterpret_cast<std::intptr_t>(args.mask_end))) {
      return stage_through_l1(args, to, key,
                              min(bytes, min(static_cast<int>(args.keys) - key, count) * size));
    }
    const auto copy = [&](int row, std::intptr_t from, int at, bool needed) {
      if (needed) cp_async(to.row(row) + at, reinterpret_cast<const void*>(from + at));
    };
    copy(lane() % 16, aligned, bytes, lane() < 16 && first != aligned);
#pragma unroll
    for (int pass = 0; pass < 4; ++pass) {
      const int row = pass * 4 + lane() / 8;
      const std::intptr_t from = __shfl_sync(kAllLanes, aligned, row);
      for (int at = 0; at < to.row_bytes; at += 128)
        copy(row, from, at + lane() % 8 * 16, at + lane() % 8 * 16 < bytes);
    }
  }

  /// For the keys from `key` on, of a buffer that was staged from `staged_key` on. An added mask
  /// also applies the scale.
  template <class Element, int Tiles>
  __device__ void apply(const Arguments& args, MaskBuffer from, int staged_key, int key,
                        float (&scores)[Tiles][4], float& scale) const {
    with_mask_type<Element>(args, [&]<class Mask>(Mask) {
      apply_part<Mask, 0, Tiles>(args, from, staged_key, key, scores, scale);
      if (sizeof(Mask) > 1) scale = 1;
    });
  }

  /// For a buffer that holds the tile's keys as `Element`s, and so only half of them in f32.
  template <class Element, int Tiles>
  __device__ void apply_to_tile(const Arguments& args, MaskBuffer from, int key,
                                float (&scores)[Tiles][4], float& scale) const {
    with_mask_type<Element>(args, [&]<class Mask>(Mask) {
      if constexpr (sizeof(Mask) <= sizeof(Element)) {
        apply_part<Mask, 0, Tiles>(args, from, key, key, scores, scale);
      } else {
        const int middle = key + Tiles * 4;
        apply_part<Mask, 0, Tiles / 2>(args, from, key, key, scores, scale);
        __syncwarp();
        stage(args, from, middle, Tiles * 4);
        cp_async_commit();
        cp_async_wait<0>();
        __syncwarp();
        apply_part<Mask, Tiles / 2, Tiles>(args, from, middle, middle, scores, scale);
      }
      if (sizeof(Mask) > 1) scale = 1;
    });
  }

 private:
  __device__ static int lane() { return threadIdx.x % kWarpSize; }

  __device__ int skew_of(int row, int key, int size) const {
    return __shfl_sync(kAllLanes, static_cast<int>(start_), row) + key * size & 15;
  }

  /// Reads no chunk outside the row, and no byte past the mask's end.
  __device__ void stage_through_l1(const Arguments& args, MaskBuffer to, int key, int bytes) const {
    const int size = args.mask_element_bytes;
    const std::intptr_t first = start_ + std::intptr_t{key} * size;
    const int skew = static_cast<int>(first & 15);
    const int shift = args.one_mask_row ? 0 : 4;
    const std::uint32_t row = to.row(lane() % (1 << shift)) + skew;
    const int least = key < 0 ? -key * size - 15 : -15;
#pragma unroll 1
    for (int at = (lane() >> shift) * 16 - skew; at < bytes; at += kWarpSize * 16 >> shift) {
      if (at < least) continue;
      const char* const from = reinterpret_cast<const char*>(first + at);
      if (from + 16 <= args.mask_end) {
        cp_async_through_l1(row + at, from);
        continue;
      }
#pragma unroll 1
      for (int byte = 0; from + byte < args.mask_end; ++byte)
        *shared_pointer<char>(row + at + byte) = from[byte];
    }
  }

  __device__ void stage_elements(const Arguments& args, MaskBuffer to, int key, int count) const {
    const int size = args.mask_element_bytes;
    const std::uint32_t row = to.row(lane() % 16) + skew_of(lane() % 16, key, size);
    const int end = min(count, static_cast<int>(args.keys) - key);
#pragma unroll 1
    for (int at = max(-key, 0) + lane() / 16; at < end; at += 2) {
      const std::intptr_t from = start_ + (key + at) * args.mask.column_stride * size;
      const auto move = [&]<class Bits>(Bits) {
        *shared_pointer<Bits>(row + at * size) = *reinterpret_cast<const Bits*>(from);
      };
      size == 1 ? move(std::uint8_t{}) : size == 2 ? move(std::uint16_t{}) : move(std::uint32_t{});
    }
  }

  template <class Mask, int First, int End, int Tiles>
  __device__ void apply_part(const Arguments& args, MaskBuffer from, int staged_key, int key,
                             float (&scores)[Tiles][4], float scale) const {
    std::uint32_t rows[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = args.one_mask_row ? 0 : lane() / 4 + half * 8;
      rows[half] = from.row(row) + skew_of(row, staged_key, sizeof(Mask)) +
                   lanes_first_key(key - staged_key) * sizeof(Mask);
    }
    const auto for_each_pair = [&](const auto& visit) {
#pragma unroll
      for (int at = 0; at < (End - First) * 2; ++at) {
        // Adding to the pointer instead sends nvcc 13.0 into an endless loop.
        visit(&scores[First + at / 2][at % 2 * 2],
              shared_pointer<const Mask>(rows[at % 2] + at / 2 * 8 * sizeof(Mask)));
      }
    };
    const auto add = [&](float* pair, float2 added) {
      pair[0] = fmaf(pair[0], scale, added.x);
      pair[1] = fmaf(pair[1], scale, added.y);
    };
    if constexpr (sizeof(Mask) == 1) {
      for_each_pair([](float* pair, const Mask* shown) {
        pair[0] = masked(pair[0], shown[0]);
        pair[1] = masked(pair[1], shown[1]);
      });
    } else if (__all_sync(kAllLanes, (rows[0] | rows[1]) % (2 * sizeof(Mask)) == 0)) {
      for_each_pair([&](float* pair, const Mask* added) { add(pair, widen_aligned_pair(added)); });
    } else {
      for_each_pair(
          [&](float* pair, const Mask* added) { add(pair, {widen(added[0]), widen(added[1])}); });
    }
  }

  std::intptr_t start_;  ///< Of row lane % 16.
};

}  // namespace hotplan::cuda::attention
