#include "cpu/gemm/tiny.hpp"

#include <algorithm>
#include <array>

#include "cpu/elements.hpp"
#include "cpu/gemm/epilogue.hpp"
#include "cpu/simd.hpp"
#include "cpu/thread_buffer.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr int kLanes = 16;
/// Of each matrix.
constexpr int kMostElements = 64;

using Starts = std::array<Batch::Offsets, kLanes>;

/// Calls `visit(element, place)` for each element of `count` matrices. In the dense form, which
/// `place` counts through, one element of all the matrices lies side by side.
template <class T, class Visit>
void for_each_lane(const Matrix& first, Shape shape, const Starts& starts, int operand, int count,
                   const Visit& visit) {
  for (int lane = 0; lane < count; ++lane) {
    T* row = first.data<T>() + starts[lane][operand];
    for (std::int64_t i = 0, place = lane; i < shape.rows; ++i, row += first.row_stride) {
      for (std::int64_t j = 0; j < shape.columns; ++j, place += kLanes) {
        visit(row[j * first.column_stride], place);
      }
    }
  }
}

template <class Real>
void multiply_lanes(const Batch& batch, std::int64_t first, int count) {
  const Product& p = batch.first();
  Starts starts;
  batch.offsets_from(first, std::span(starts).first(count));
  const auto gather = [&](const Matrix& matrix, Shape shape, int operand, Real* dense) {
    if (count < kLanes) std::fill_n(dense, shape.rows * shape.columns * kLanes, Real{0});
    with_element_type<Real>(matrix.dtype, [&]<class T>(T /*type*/) {
      for_each_lane<T>(matrix, shape, starts, operand, count,
                       [dense](T element, std::int64_t place) { dense[place] = widen(element); });
    });
  };
  constexpr int kElements = kMostElements * kLanes;
  const ThreadBuffer buffer;
  Real* const left = buffer.as<Real, 3 * kElements>();
  Real* const right = left + kElements;
  Real* const sums = right + kElements;
  gather(p.a, {p.m, p.k}, Batch::kA, left);
  gather(p.b, {p.k, p.n}, Batch::kB, right);
  vectorized([&]<int Bytes>(VectorBytes<Bytes> /*bytes*/) {
    constexpr int kAtOnce = Bytes / sizeof(Real);
    for (std::int64_t i = 0; i < p.m; ++i) {
      for (std::int64_t place = 0; place < p.n * kLanes; place += kAtOnce) {
        Vector<Real, kAtOnce> sum{};
        for (std::int64_t step = 0; step < p.k; ++step) {
          sum += load_vector<kAtOnce>(left + (i * p.k + step) * kLanes + place % kLanes) *
                 load_vector<kAtOnce>(right + step * p.n * kLanes + place);
        }
        std::memcpy(sums + i * p.n * kLanes + place, &sum, sizeof sum);
      }
    }
  });

  if (p.has_epilogue()) {
    // The inputs' memory is free again.
    Product dense = p;
    dense.m = 1;
    dense.n = p.m * p.n * kLanes;
    dense.c = row_major(left, 0);
    dense.out = row_major(sums, 0);
    if (p.beta != 0) gather(p.c, {p.m, p.n}, Batch::kC, left);
    if (p.bias.present()) {
      gather(p.bias, {p.m, p.n}, Batch::kBias, right);
      dense.bias = row_major(right, 0);
    }
    finish(dense, dense.out);
  }
  with_element_type<Real>(p.out.dtype, [&]<class T>(T /*type*/) {
    for_each_lane<T>(p.out, {p.m, p.n}, starts, Batch::kOut, count,
                     [sums](T& element, std::int64_t place) { element = narrow<T>(sums[place]); });
  });
}

}  // namespace

bool is_tiny(const Batch& batch) {
  const Product& p = batch.first();
  return std::max({p.m, p.n, p.k}) <= kMostElements &&
         std::max({p.m * p.k, p.k * p.n, p.m * p.n}) <= kMostElements;
}

void multiply_tiny(const Batch& batch) {
  with_accumulator_type(batch.first().a.dtype, [&]<class Real>(Real /*type*/) {
    parallel_for(ceil_div(batch.count(), kLanes), 2 * batch.cost(), [&](std::int64_t group) {
      const std::int64_t first = group * kLanes;
      multiply_lanes<Real>(batch, first,
                           static_cast<int>(std::min<std::int64_t>(kLanes, batch.count() - first)));
    });
  });
}

}  // namespace hotplan::cpu::gemm
