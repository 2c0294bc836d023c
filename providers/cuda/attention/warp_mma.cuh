// A warp's two products on tensor cores, for `Blocks` blocks of 16 rows:
//
//   add_scores   scores += queries @ keys^T. `load_queries(a, block, step)` gives 32 bytes of
//                columns.
//   add_values   sums += weights @ values, into the tiles of sums from `First` on.
//
// Keys and values are Tiles, or views like them. The columns from `depth` on are zeros, and may be
// left out.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cuda/attention/tile.cuh"

namespace hotplan::cuda::attention {

/// For f16 and bf16. `Trims` is for a tile that may be much wider than its heads.
template <class TheElement, bool Trims = false>
struct HalfMma {
  using Element = TheElement;
  static constexpr int kLeastKeys = 16;

  template <int Blocks, int Tiles, class Keys, class LoadQueries>
  __device__ static void add_scores(float (&scores)[Blocks][Tiles][4],
                                    const LoadQueries& load_queries, Keys keys, int depth) {
#pragma unroll
    for (int step = 0; step < Keys::kDepth / 16; ++step) {
      if (Trims && step > 0 && step % 2 == 0 && step * 16 >= depth) break;
      std::uint32_t a[Blocks][4];
#pragma unroll
      for (int block = 0; block < Blocks; ++block) load_queries(a[block], block, step);
#pragma unroll
      for (int pair = 0; pair < Tiles / 2; ++pair) {
        std::uint32_t b[4];
        keys.from_row(pair * 16).load_keys(b, step);
#pragma unroll
        for (int block = 0; block < Blocks; ++block) {
          mma<Element>(scores[block][pair * 2], a[block], b[0], b[1]);
          mma<Element>(scores[block][pair * 2 + 1], a[block], b[2], b[3]);
        }
      }
    }
  }

  template <int First = 0, int Blocks, int SumTiles, int Tiles, class Values>
  __device__ static void add_values(float (&sums)[Blocks][SumTiles][4],
                                    const float (&weights)[Blocks][Tiles][4], Values values,
                                    int depth) {
#pragma unroll
    for (int pair = 0; pair < Tiles / 2; ++pair) {
      std::uint32_t a[Blocks][4];
#pragma unroll
      for (int block = 0; block < Blocks; ++block) {
        pack_tiles<Element>(a[block], weights[block][pair * 2], weights[block][pair * 2 + 1]);
      }
#pragma unroll
      for (int step = 0; step < Values::kDepth / 16; ++step) {
        if (Trims && step > 0 && step % 2 == 0 && step * 16 >= depth) break;
        std::uint32_t b[4];
        values.from_row(pair * 16).load_values(b, step);
#pragma unroll
        for (int block = 0; block < Blocks; ++block) {
          mma<Element>(sums[block][First + step * 2], a[block], b[0], b[1]);
          mma<Element>(sums[block][First + step * 2 + 1], a[block], b[2], b[3]);
        }
      }
    }
  }
};

/// For f32. With `Exact` it is 3xTF32: each number is split into a TF32 and a small rest, and only
/// the product of two rests is left out. Tensor cores truncate as they accumulate, so they then sum
/// only short runs, which are added to the whole with rounding.
template <bool Exact>
struct Tf32Mma {
  using Element = float;
  static constexpr int kLeastKeys = 8;

  template <int Tiles, class Keys, class LoadQueries>
  __device__ static void add_scores(float (&scores)[1][Tiles][4], const LoadQueries& load_queries,
                                    Keys keys, int depth) {
#pragma unroll
    for (int first = 0; first < Keys::kDepth / 8; first += kRun) {
      if (first > 0 && first * 8 >= depth) break;
      Fragment<4> a[kRun];
#pragma unroll
      for (int step = 0; step < kRun; ++step) {
        std::uint32_t bits[4];
        load_queries(bits, 0, first + step);
        a[step] = Fragment<4>(bits);
      }
      float runs[Tiles][4] = {};
#pragma unroll
      for (int step = 0; step < kRun; step += 2) {
#pragma unroll
        for (int tile = 0; tile < Tiles; ++tile) {
          std::uint32_t b[4];
          keys.from_row(tile * 8).load_keys_of_two_steps(b, first + step);
          float (&run)[4] = Exact ? runs[tile] : scores[0][tile];
          multiply(run, run, a[step], Fragment<2>({b[0], b[1]}));
          multiply(run, run, a[step + 1], Fragment<2>({b[2], b[3]}));
        }
      }
#pragma unroll
      for (int at = 0; Exact && at < Tiles * 4; ++at)
        scores[0][at / 4][at % 4] += runs[at / 4][at % 4];
    }
  }

  template <int First = 0, int SumTiles, int Tiles, class Values>
  __device__ static void add_values(float (&sums)[1][SumTiles][4],
                                    const float (&weights)[1][Tiles][4], Values values, int depth) {
#pragma unroll
    for (int first = 0; first < Values::kDepth / 8; first += kRun) {
      if (first > 0 && first * 8 >= depth) break;
      float runs[kRun][4] = {};
      float rests[kRun][4] = {};
#pragma unroll
      for (int tile = 0; tile < Tiles; ++tile) {
        const float (&own)[4] = weights[0][tile];
        const Fragment<4> a({__float_as_uint(own[0]), __float_as_uint(own[2]),
                             __float_as_uint(own[1]), __float_as_uint(own[3])});
#pragma unroll
        for (int step = 0; step < kRun; ++step) {
          std::uint32_t b[2];
          values.from_row(tile * 8).load_values(b, first + step);
          multiply(Exact ? runs[step] : sums[0][First + first + step], rests[step], a,
                   Fragment<2>(b));
        }
      }
#pragma unroll
      for (int at = 0; Exact && at < kRun * 4; ++at) {
        sums[0][First + first + at / 4][at % 4] += runs[at / 4][at % 4] + rests[at / 4][at % 4];
      }
    }
  }

 private:
  static constexpr int kRun = 4;

  template <int Count>
  struct Fragment {
    Fragment() = default;
    __device__ explicit Fragment(const std::uint32_t (&bits)[Count]) {
#pragma unroll
      for (int at = 0; at < Count; ++at) {
        if constexpr (Exact) {
          // Quicker than cvt. A NaN may not survive it, but does in the rest.
          high[at] = bits[at] + 0x1000U & 0xffffe000U;
          rest[at] = __float_as_uint(__uint_as_float(bits[at]) - __uint_as_float(high[at]));
        } else {
          asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(high[at]) : "f"(__uint_as_float(bits[at])));
        }
      }
    }

    std::uint32_t high[Count];
    std::uint32_t rest[Count];
  };

  __device__ static void multiply(float (&sum)[4], float (&rests)[4], const Fragment<4>& a,
                                  const Fragment<2>& b) {
    if constexpr (Exact) {
      mma_tf32(rests, a.rest, b.high[0], b.high[1]);
      mma_tf32(rests, a.high, b.rest[0], b.rest[1]);
    }
    mma_tf32(sum, a.high, b.high[0], b.high[1]);
  }
};

/// What computes to the accuracy of the type.
template <class Element>
using MmaFor = std::conditional_t<std::is_same_v<Element, float>, Tf32Mma<true>, HalfMma<Element>>;

}  // namespace hotplan::cuda::attention
