// The softmax of 16 rows whose scores come a few tiles at a time, in a warp's registers.
#pragma once

#include <cmath>

#include "common/cuda/tensor_core.cuh"
#include "cuda/attention/head_group.cuh"

namespace hotplan::cuda::attention {

inline constexpr float kLog2E = 1.44269504F;

/// Applies the scale that the scores still lack, and leaves 1 in its place.
template <int Tiles>
__device__ void apply_scale(float (&scores)[Tiles][4], float& scale) {
#pragma unroll
  for (int at = 0; at < Tiles * 4; ++at) {
    scores[at / 4][at % 4] = __fmul_rn(scores[at / 4][at % 4], scale);
  }
  scale = 1;
}

/// Turns products into scores, and returns the scale that those still lack. The hardware's tanh has
/// 11 bits, which is enough for 16-bit types.
template <class Element, bool MayBeCapped = true, int Tiles>
__device__ float prepare_scores(float (&scores)[Tiles][4], const Arguments& args) {
  float scale = args.scale;
  if (args.plain_scores) return scale;
  if (MayBeCapped && args.capped) {
#pragma unroll
    for (int at = 0; at < Tiles * 4; ++at) {
      float& score = scores[at / 4][at % 4];
      score *= args.scale_in_cap;
      score = sizeof(Element) == 2 ? fast_tanh(score) : tanhf(score);
    }
  }
  if (!folds_scale(scale)) apply_scale(scores, scale);
  return scale;
}

__device__ inline int lanes_first_key(int first_key) { return first_key + threadIdx.x % 4 * 2; }

/// Sets what a row does not see to -infinity.
template <int Tiles>
__device__ void hide_unseen(float (&scores)[Tiles][4], int half, KeyRange<int> seen,
                            int first_key) {
  static_assert(Tiles <= 16);
  // A bit for each of the lane's scores before `key`. One instruction turns several into
  // predicates.
  const auto bits_before = [&](int key) {
    const int distance = min(max(key - lanes_first_key(first_key), 0), Tiles * 8);
    return __funnelshift_lc(~0U, 0, distance / 8 * 2 + min(distance % 8, 2));
  };
  const unsigned shown = bits_before(seen.end) & ~bits_before(seen.begin);
#pragma unroll
  for (int at = 0; at < Tiles * 2; ++at) {
    float& score = scores[at / 2][half * 2 + at % 2];
    score = (shown & 1U << at) != 0 ? score : -INFINITY;
  }
}

/// The same for the scores of both rows whose key, counted from the tile's first, `hides`.
template <int Tiles, class Hides>
__device__ void hide_keys(float (&scores)[Tiles][4], const Hides& hides) {
#pragma unroll
  for (int at = 0; at < Tiles * 2; ++at) {
    if (hides(lanes_first_key(at / 2 * 8) + at % 2))
      scores[at / 2][at % 2] = scores[at / 2][2 + at % 2] = -INFINITY;
  }
}

/// Each lane has two rows, which it shares with three other lanes.
class Softmax {
 public:
  /// Replaces the scores, which still lack `scale`, with weights that are relative to a base, and
  /// keeps `sums` so too.
  template <int Tiles, int SumTiles>
  __device__ void absorb(float (&scores)[Tiles][4], float (&sums)[SumTiles][4], float scale) {
    absorb(scores, scale, [&](int half, float shrink) {
#pragma unroll
      for (int at = 0; at < SumTiles * 2; ++at) sums[at / 2][half * 2 + at % 2] *= shrink;
    });
  }

  /// If the bases move, `shrink_sums` gets each row and the factor that its sums then need.
  template <int Tiles, class ShrinkSums>
  __device__ void absorb(float (&scores)[Tiles][4], float scale, const ShrinkSums& shrink_sums) {
    float top[2];
    float offset[2];
    bool unusual = false;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      top[half] = __fmul_rn(lanes_largest(scores, half), scale);
      offset[half] = finite_base(half);
      unusual |= top[half] - base_[half] > kHeadroom;
      unusual |= fabsf(offset[half]) > kLargestOffset;
    }
    if (__any_sync(kAllLanes, unusual)) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        shrink_sums(half, rebase(half, top[half]));
        offset[half] = finite_base(half);
      }
      if (__any_sync(kAllLanes, fmaxf(fabsf(offset[0]), fabsf(offset[1])) > kLargestOffset)) {
        apply_scale(scores, scale);
#pragma unroll
        for (int at = 0; at < Tiles * 4; ++at) scores[at / 4][at % 4] -= offset[at % 4 / 2];
        offset[0] = offset[1] = 0;
      }
    }
#pragma unroll
    for (int at = 0; at < Tiles * 4; ++at) {
      float& score = scores[at / 4][at % 4];
      score = fast_exp2(fmaf(score, scale * kLog2E, offset[at % 4 / 2] * -kLog2E));
      total_[at % 4 / 2] += score;
    }
  }

  /// The same for products that are to be capped and of which none is hidden, where that needs no
  /// tanh, which would take as long as the exponentials. Otherwise it returns false and does
  /// nothing.
  template <int Tiles>
  __device__ bool absorb_by_polynomial(float (&scores)[Tiles][4], const CapPolynomial& cap) {
    const auto exponent = [&](float product, int half) {
      const float square = product * product;
      const auto& terms = cap.coefficients;
      return fmaf(product, fmaf(square, fmaf(square, terms[2], terms[1]), terms[0]),
                  base_[half] * -kLog2E);
    };
    bool holds = true;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float top = lanes_largest(scores, half);
      holds &= (top <= cap.most_product) & (base_[half] >= cap.least_base) &
               (fabsf(base_[half]) <= kLargestOffset) & (exponent(top, half) <= kHeadroom * kLog2E);
    }
    if (!__all_sync(kAllLanes, holds)) return false;
#pragma unroll
    for (int at = 0; at < Tiles * 4; ++at) {
      float& score = scores[at / 4][at % 4];
      score = fast_exp2(exponent(score, at % 4 / 2));
      total_[at % 4 / 2] += score;
    }
    return true;
  }

  /// The base, a score near the row's largest or -infinity if it has seen no key, and the total of
  /// the row's weights. The whole warp must call it.
  __device__ float2 stats(int half) const {
    const float pair = total_[half] + __shfl_xor_sync(kAllLanes, total_[half], 1);
    return {base_[half], pair + __shfl_xor_sync(kAllLanes, pair, 2)};
  }

 private:
  /// The base follows the largest score only when that is about 2^8 times as heavy, which after the
  /// first tile is rare. Such weights fit f16, and most tiles then need no shuffle and no
  /// rescaling.
  static constexpr float kHeadroom = 5.5F;
  /// Past this, the rounding of base * log2(e) would show in the weights.
  static constexpr float kLargestOffset = 350;

  template <int Tiles>
  __device__ static float lanes_largest(const float (&scores)[Tiles][4], int half) {
    float top = fmaxf(scores[0][half * 2], scores[0][half * 2 + 1]);
#pragma unroll
    for (int tile = 1; tile < Tiles; ++tile)
      top = fmaxf(top, fmaxf(scores[tile][half * 2], scores[tile][half * 2 + 1]));
    return top;
  }

  __device__ float finite_base(int half) const {
    return base_[half] == -INFINITY ? 0 : base_[half];
  }

  /// Returns the factor that weights under the old base need.
  __device__ float rebase(int half, float top) {
    top = fmaxf(top, __shfl_xor_sync(kAllLanes, top, 1));
    top = fmaxf(base_[half], fmaxf(top, __shfl_xor_sync(kAllLanes, top, 2)));
    const float shrink = top == -INFINITY ? 1 : fast_exp2((base_[half] - top) * kLog2E);
    base_[half] = top;
    total_[half] *= shrink;
    return shrink;
  }

  float base_[2] = {-INFINITY, -INFINITY};
  float total_[2] = {0, 0};
};

}  // namespace hotplan::cuda::attention
