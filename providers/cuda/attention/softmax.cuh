// The softmax of 16 rows whose scores come a few tiles at a time, in a warp's registers.
#pragma once

#include <cmath>

#include "common/cuda/tensor_core.cuh"
#include "cuda/attention/team.cuh"

namespace hotplan::cuda::attention {

/// Whether scores are scaled as they are masked. If not, the scale is folded into the exponential,
/// which saves an instruction for each score but needs it to keep their order.
__host__ __device__ inline bool scales_early(const Arguments& args) {
  return args.mask_dtype != HOTPLAN_DTYPE_NONE || !(args.scale > 1e-20F && args.scale < 1e20F);
}

/// Turns a difference of scores into a power of two.
__host__ __device__ inline float exponent_factor(const Arguments& args) {
  constexpr float kLog2E = 1.44269504F;
  return scales_early(args) ? kLog2E : args.scale * kLog2E;
}

template <int Tiles>
__device__ void scale_scores(float (&scores)[Tiles][4], float scale) {
#pragma unroll
  for (int at = 0; at < Tiles * 4; ++at) scores[at / 4][at % 4] *= scale;
}

/// For one of a lane's two rows. `visit` gets each score, and its key from the lane's first.
template <int Tiles, class Visitor>
__device__ void for_each_score(float (&scores)[Tiles][4], int half, const Visitor& visit) {
#pragma unroll
  for (int at = 0; at < Tiles * 2; ++at) {
    visit(scores[at / 2][half * 2 + at % 2], at / 2 * 8 + at % 2);
  }
}

__device__ inline int lanes_first_key(int first_key) { return first_key + threadIdx.x % 4 * 2; }

/// Sets what a row does not see to -infinity.
template <int Tiles>
__device__ void hide_unseen(float (&scores)[Tiles][4], int half, KeyRange<int> seen,
                            int first_key) {
  const KeyRange<int> own{seen.begin - lanes_first_key(first_key),
                          seen.end - lanes_first_key(first_key)};
  for_each_score(scores, half,
                 [&](float& score, int key) { score = own.has(key) ? score : -INFINITY; });
}

/// Applies an early scale and the mask, and hides what a row does not see.
template <class Element, int Tiles>
__device__ void mask_scores(float (&scores)[Tiles][4], const Arguments& args, const Team<int>& team,
                            int first_row, int first_key, int key_end) {
  const int lane = threadIdx.x % kWarpSize;
  if (scales_early(args)) scale_scores(scores, args.scale);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = min(first_row + lane / 4 + half * 8, team.rows() - 1);
    KeyRange<int> seen = team.seen_by(row);
    seen.end = min(seen.end, key_end);
    with_mask_type<Element>(args, [&]<class Mask>(Mask) {
      const int first = lanes_first_key(first_key);
      const std::int64_t step = args.mask.column_stride;
      const Mask* const mask = team.row<const Mask>(args.mask, row) + first * step;
      for_each_score(scores, half, [&](float& score, int key) {
        score = masked(score, key < seen.end - first ? mask[key * step] : Mask{});
      });
    });
    hide_unseen(scores, half, seen, first_key);
  }
}

/// Each lane has two rows, which it shares with three other lanes.
class Softmax {
 public:
  /// Replaces the scores with weights that are relative to base(), and keeps `sums` so too.
  template <int Tiles, int SumTiles>
  __device__ void absorb(float (&scores)[Tiles][4], float (&sums)[SumTiles][4], float factor) {
    absorb(scores, factor, [&](int half, float shrink) {
      for_each_score(sums, half, [&](float& sum, int) { sum *= shrink; });
    });
  }

  /// If the bases move, `shrink_sums` gets each row and the factor that its sums then need.
  template <int Tiles, class ShrinkSums>
  __device__ void absorb(float (&scores)[Tiles][4], float factor, const ShrinkSums& shrink_sums) {
    float top[2];
    float offset[2];
    bool unusual = false;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      top[half] = fmaxf(scores[0][half * 2], scores[0][half * 2 + 1]);
#pragma unroll
      for (int tile = 1; tile < Tiles; ++tile) {
        top[half] = fmaxf(top[half], fmaxf(scores[tile][half * 2], scores[tile][half * 2 + 1]));
      }
      offset[half] = offset_of(half, factor);
      unusual |= (top[half] - base_[half]) * factor > kHeadroom;
      unusual |= fabsf(offset[half]) > kLargestOffset;
    }
    if (__any_sync(kAllLanes, unusual)) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        offset[half] = rebase(half, top[half], scores, factor, shrink_sums);
      }
    }
#pragma unroll
    for (int at = 0; at < Tiles * 4; ++at) {
      float& score = scores[at / 4][at % 4];
      score = fast_exp2(fmaf(score, factor, -offset[at % 4 / 2]));
      total_[at % 4 / 2] += score;
    }
  }

  /// -infinity for a row that has seen no key.
  __device__ float base(int half) const { return base_[half]; }
  /// Of the row's weights. The whole warp must call it.
  __device__ float total(int half) const {
    const float pair = total_[half] + __shfl_xor_sync(kAllLanes, total_[half], 1);
    return pair + __shfl_xor_sync(kAllLanes, pair, 2);
  }

 private:
  /// The base follows the largest score only when that is 2^8 times as heavy, which after the first
  /// tile is rare. Such weights fit f16, and most tiles then need no shuffle and no rescaling.
  static constexpr float kHeadroom = 8;
  /// Past this, the rounding of base * factor would show in the weights.
  static constexpr float kLargestOffset = 512;

  __device__ float offset_of(int half, float factor) const {
    return base_[half] == -INFINITY ? 0 : base_[half] * factor;
  }

  template <int Tiles, class ShrinkSums>
  __device__ float rebase(int half, float top, float (&scores)[Tiles][4], float factor,
                          const ShrinkSums& shrink_sums) {
    top = fmaxf(top, __shfl_xor_sync(kAllLanes, top, 1));
    top = fmaxf(base_[half], fmaxf(top, __shfl_xor_sync(kAllLanes, top, 2)));
    const float shrink = top == -INFINITY ? 1 : fast_exp2((base_[half] - top) * factor);
    base_[half] = top;
    total_[half] *= shrink;
    shrink_sums(half, shrink);
    const float offset = offset_of(half, factor);
    if (fabsf(offset) <= kLargestOffset) return offset;
    for_each_score(scores, half, [&](float& score, int) { score -= top; });
    return 0;
  }

  float base_[2] = {-INFINITY, -INFINITY};
  float total_[2] = {0, 0};
};

/// A row without weights gives zeros, and one with a NaN among them gives NaN.
class Normalizer {
 public:
  __device__ explicit Normalizer(float total) : empty_(total == 0), inverse_(1 / total) {}
  __device__ float operator()(float sum) const { return empty_ ? 0 : sum * inverse_; }

 private:
  bool empty_;
  float inverse_;
};

}  // namespace hotplan::cuda::attention
