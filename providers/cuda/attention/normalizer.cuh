// The last step of a row's softmax: its sink, its lse, and the division by its total.
#pragma once

#include <cmath>

#include "common/cuda/parameter.cuh"
#include "cuda/attention/softmax.cuh"

namespace hotplan::cuda::attention {

/// A row without weights gives zeros, and one with a NaN among them gives NaN.
class Normalizer {
 public:
  Normalizer() = default;

  __device__ static Normalizer plain(float total) { return Normalizer(reciprocal(total)); }

  /// From a row's Softmax::stats(). The row need not exist. One of the threads that share it
  /// `stores_lse`.
  template <class Element>
  __device__ static Normalizer of(const Arguments& args, const HeadGroup<int>& group, int row,
                                  float2 stats, bool stores_lse) {
    auto [base, total] = stats;
    if (args.plain_results || row >= group.rows()) return plain(total);
    float factor = args.value_scale;
    if (const float sink = load<Element>(args.sinks, group.head_of(row), -INFINITY);
        sink != -INFINITY) {
      const float top = fmaxf(base, sink);
      const float shrink = fast_exp2((base - top) * kLog2E);
      total = total * shrink + fast_exp2((sink - top) * kLog2E);
      factor *= shrink;
      base = top;
    }
    if (stores_lse && args.lse.data != nullptr)
      *group.row<float>(args.lse, row) = base + __logf(total);
    return Normalizer(total == 0 ? INFINITY : reciprocal(total) * factor);
  }

  /// For the lane's two rows among the warp's 16 from `first_row` on. The whole warp must call it.
  template <class Element>
  __device__ static Normalizer of(const Arguments& args, const HeadGroup<int>& group, int first_row,
                                  const Softmax& softmax, int half, bool stores_lse) {
    const int lane = threadIdx.x % kWarpSize;
    return of<Element>(args, group, first_row + lane / 4 + half * 8, softmax.stats(half),
                       stores_lse && lane % 4 == 0);
  }

  __device__ float operator()(float sum) const { return factor_ == INFINITY ? 0 : sum * factor_; }

 private:
  __device__ explicit Normalizer(float factor) : factor_(factor) {}

  __device__ static float reciprocal(float total) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(total));
    return inverse;
  }

  float factor_;
};

}  // namespace hotplan::cuda::attention
