// The products of attention/warp_mma.cuh for an FP8 cache. Its bytes go from shared memory to
// registers as they are, and become f16 there. So a lane holds 4 neighbouring columns of 16, not
// two pairs: the queries are loaded to match, and the sums come out in that order.
#pragma once

#include <cstdint>
#include <type_traits>

#include "common/cuda/float8.cuh"
#include "common/cuda/tensor_core.cuh"

namespace hotplan::cuda::attention::varlen::flash {

struct Float8Mma {
  static constexpr int kLeastKeys = 16;

  /// Turns bf16 queries into f16, each row scaled by the power of two that brings it into range.
  /// `factors` then undo that in the row's scores.
  template <int Steps>
  __device__ static void narrow_queries(std::uint32_t (&queries)[Steps][4], float (&factors)[2]) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto word = [&](int at) -> std::uint32_t& {
        return queries[at / 2][at % 2 * 2 + half];
      };
      std::uint32_t top = 15U << 23U;
#pragma unroll
      for (int at = 0; at < Steps * 2; ++at)
        top = max(top, max(word(at) & 0x7f800000U, word(at) << 16U & 0x7f800000U));
      top = max(top, __shfl_xor_sync(kAllLanes, top, 1));
      top = max(top, __shfl_xor_sync(kAllLanes, top, 2));
      // The largest gets the exponent 14.
      const float scale = __uint_as_float((268U << 23U) - top);
      factors[half] = __uint_as_float(top - (14U << 23U));
#pragma unroll
      for (int at = 0; at < Steps * 2; ++at) {
        word(at) = pack_pair<__half>(__uint_as_float(word(at) << 16U) * scale,
                                     __uint_as_float(word(at) & 0xffff0000U) * scale);
      }
    }
  }

  template <int Tiles, class Keys, class LoadQueries>
  __device__ static void add_scores(float (&scores)[1][Tiles][4], const LoadQueries& load_queries,
                                    Keys keys, int /*depth*/) {
#pragma unroll
    for (int step = 0; step < Keys::kDepth / 32; ++step) {
      std::uint32_t a[2][4];
      load_queries(a[0], 0, 2 * step);
      load_queries(a[1], 0, 2 * step + 1);
#pragma unroll
      for (int pair = 0; pair < Tiles / 2; ++pair) {
        std::uint32_t b[4];
        keys.from_row(pair * 16).load_keys(b, step);
#pragma unroll
        for (const int at : {0, 2, 1, 3}) {
          const uint2 wide = widen_float8_quad<__half>(b[at]);
          mma<__half>(scores[0][pair * 2 + at / 2], a[at % 2], wide.x, wide.y);
        }
      }
    }
  }

  /// Of each two tiles of sums, the first gets the even columns and the second the odd ones.
  template <int SumTiles, int Tiles, class Values>
  __device__ static void add_values(float (&sums)[1][SumTiles][4],
                                    const float (&weights)[1][Tiles][4], Values values,
                                    int /*depth*/) {
#pragma unroll
    for (int pair = 0; pair < Tiles / 2; ++pair) {
      std::uint32_t a[4];
      pack_tiles<__half>(a, weights[0][pair * 2], weights[0][pair * 2 + 1]);
#pragma unroll
      for (int step = 0; step < Values::kDepth / 32; ++step) {
        std::uint32_t b[4];
        values.from_row(pair * 16).load_values(b, step);
#pragma unroll
        for (int at = 0; at < 4; at += 2) {
          // A word has two columns of two keys.
          const uint2 upper = widen_float8_quad<__half>(__byte_perm(b[at], 0, 0x3120));
          const uint2 lower = widen_float8_quad<__half>(__byte_perm(b[at + 1], 0, 0x3120));
          mma<__half>(sums[0][step * 4 + at], a, upper.x, lower.x);
          mma<__half>(sums[0][step * 4 + at + 1], a, upper.y, lower.y);
        }
      }
    }
  }
};

}  // namespace hotplan::cuda::attention::varlen::flash
