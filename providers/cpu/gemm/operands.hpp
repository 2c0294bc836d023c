// A gemm as the algorithms see it: a batch of matrix products.
#pragma once

#include <hotplan/ops/gemm.h>
#include <hotplan/sdk/problem.hpp>

#include <algorithm>
#include <cstdint>

#include "cpu/matrix.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::gemm {

/// out = activation(alpha * a @ b + beta * c + bias). The bias is a broadcast matrix.
struct Product {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Matrix a, b, c, bias, out;
  double alpha = 1;
  double beta = 0;
  std::int64_t activation = HOTPLAN_ACTIVATION_NONE;

  /// In floating point, as the count may pass 2^63.
  double multiply_adds() const {
    return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  }
  /// The product that gives a block of out: at most `shape`, from this element on.
  Product block(std::int64_t row, std::int64_t column, Shape shape) const;
};

/// The products of a problem, rearranged to suit the kernels: out is transposed if that makes its
/// rows contiguous, and a batch that shares b becomes more rows where the strides allow.
class Batch {
 public:
  /// For planning: without addresses and scalars.
  explicit Batch(const sdk::Problem& problem);
  explicit Batch(const sdk::Launch& launch);

  std::int64_t count() const { return count_; }
  /// All products have its sizes and strides.
  const Product& first() const { return first_; }
  Product operator[](std::int64_t index) const;
  /// Of the whole batch, in parallel_for's unit.
  double cost() const;

 private:
  void orient();
  void fold_into_rows();

  sdk::Problem problem_;
  Product first_;
  std::int64_t count_ = 1;
  int batch_rank_ = 0;
  bool transposed_ = false;
};

inline double cost_of(const sdk::Problem& problem) { return Batch(problem).cost(); }

/// Calls `body(product)` on every block of every output, in parallel.
template <class Body>
void for_each_block(const Batch& batch, Shape shape, const Body& body) {
  const std::int64_t down = ceil_div(batch.first().m, shape.rows);
  const std::int64_t across = ceil_div(batch.first().n, shape.columns);
  parallel_for(batch.count() * across * down, batch.cost(), [&](std::int64_t index) {
    const std::int64_t strip = index / down;
    body(batch[strip / across].block(index % down * shape.rows, strip % across * shape.columns,
                                     shape));
  });
}

}  // namespace hotplan::cpu::gemm
