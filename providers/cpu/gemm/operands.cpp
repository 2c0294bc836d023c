#include "cpu/gemm/operands.hpp"

#include <cstdlib>
#include <utility>

namespace hotplan::cpu::gemm {
namespace {

Matrix matrix_of(const sdk::Problem& problem, std::uint32_t slot) {
  if (!problem.has(slot)) return {};
  const hotplan_layout& layout = problem.operand(slot);
  return {.row_stride = layout.rank > 1 ? layout.strides[layout.rank - 2] : 0,
          .column_stride = layout.strides[layout.rank - 1],
          .dtype = layout.dtype};
}

std::int64_t batch_stride(const sdk::Problem& problem, std::uint32_t slot, int dim) {
  return problem.has(slot) ? problem.operand(slot).strides[dim] : 0;
}

}  // namespace

Product Product::block(std::int64_t row, std::int64_t column, Shape shape) const {
  return {.m = std::min(shape.rows, m - row),
          .n = std::min(shape.columns, n - column),
          .k = k,
          .a = a.from(row, 0),
          .b = b.from(0, column),
          .c = c.from(row, column),
          .bias = bias.from(row, column),
          .out = out.from(row, column),
          .alpha = alpha,
          .beta = beta,
          .activation = activation};
}

Batch::Batch(const sdk::Problem& problem)
    : problem_(problem),
      first_{.m = problem.size(HOTPLAN_GEMM_M),
             .n = problem.size(HOTPLAN_GEMM_N),
             .k = problem.size(HOTPLAN_GEMM_K),
             .a = matrix_of(problem, HOTPLAN_GEMM_A),
             .b = matrix_of(problem, HOTPLAN_GEMM_B),
             .c = matrix_of(problem, HOTPLAN_GEMM_C),
             .bias = matrix_of(problem, HOTPLAN_GEMM_BIAS),
             .out = matrix_of(problem, HOTPLAN_GEMM_OUT),
             .activation = problem.option(HOTPLAN_GEMM_ACTIVATION)},
      batch_rank_(problem.operand(HOTPLAN_GEMM_OUT).rank - 2) {
  fold_into_rows();
  orient();
  for (int dim = 0; dim < batch_rank_; ++dim)
    count_ *= problem.operand(HOTPLAN_GEMM_OUT).sizes[dim];
}

Batch::Batch(const sdk::Launch& launch) : Batch(launch.problem()) {
  first_.a.base = launch.buffer<std::byte>(transposed_ ? HOTPLAN_GEMM_B : HOTPLAN_GEMM_A);
  first_.b.base = launch.buffer<std::byte>(transposed_ ? HOTPLAN_GEMM_A : HOTPLAN_GEMM_B);
  first_.c.base = launch.buffer<std::byte>(HOTPLAN_GEMM_C);
  first_.bias.base = launch.buffer<std::byte>(HOTPLAN_GEMM_BIAS);
  first_.out.base = launch.buffer<std::byte>(HOTPLAN_GEMM_OUT);
  first_.alpha = launch.scalar(HOTPLAN_GEMM_ALPHA);
  first_.beta = launch.scalar(HOTPLAN_GEMM_BETA);
}

void Batch::fold_into_rows() {
  const int dim = batch_rank_ - 1;
  const std::int64_t size = problem_.operand(HOTPLAN_GEMM_OUT).sizes[dim];
  if (size == 1 || batch_stride(problem_, HOTPLAN_GEMM_B, dim) != 0) return;

  Product folded = first_;
  const auto continues_rows = [&](Matrix& matrix, std::uint32_t slot) {
    const std::int64_t stride = batch_stride(problem_, slot, dim);
    if (first_.m == 1) matrix.row_stride = stride;
    return stride == matrix.row_stride * first_.m;
  };
  if (continues_rows(folded.a, HOTPLAN_GEMM_A) && continues_rows(folded.c, HOTPLAN_GEMM_C) &&
      continues_rows(folded.out, HOTPLAN_GEMM_OUT)) {
    first_ = folded;
    first_.m *= size;
    --batch_rank_;
  }
}

void Batch::orient() {
  Product& p = first_;
  transposed_ = p.m > 1 && (p.n == 1 || std::abs(p.out.row_stride) < std::abs(p.out.column_stride));
  if (!transposed_) return;
  std::swap(p.m, p.n);
  std::swap(p.a, p.b);
  for (Matrix* matrix : {&p.a, &p.b, &p.c, &p.bias, &p.out}) *matrix = matrix->transposed();
}

Product Batch::operator[](std::int64_t index) const {
  Product product = first_;
  for (int dim = batch_rank_ - 1; index != 0; --dim) {
    const std::int64_t size = problem_.operand(HOTPLAN_GEMM_OUT).sizes[dim];
    const std::int64_t at = index % size;
    index /= size;
    (transposed_ ? product.b : product.a).offset +=
        at * batch_stride(problem_, HOTPLAN_GEMM_A, dim);
    (transposed_ ? product.a : product.b).offset +=
        at * batch_stride(problem_, HOTPLAN_GEMM_B, dim);
    product.c.offset += at * batch_stride(problem_, HOTPLAN_GEMM_C, dim);
    product.out.offset += at * batch_stride(problem_, HOTPLAN_GEMM_OUT, dim);
  }
  return product;
}

double Batch::cost() const {
  const auto n = static_cast<double>(first_.n);
  const double elements = n * static_cast<double>(first_.m + first_.k);
  return static_cast<double>(count_) * (first_.multiply_adds() + kElementCost * elements);
}

}  // namespace hotplan::cpu::gemm
