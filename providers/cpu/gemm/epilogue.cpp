#include "cpu/gemm/epilogue.hpp"

#include <algorithm>

#include "cpu/activations.hpp"
#include "cpu/elements.hpp"
#include "cpu/simd.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr std::int64_t kChunk = 1024;

template <class Real, class Function>
void transform(Real* values, std::int64_t count, const Function& function) {
  vectorized([=](auto /*bytes*/) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) values[i] = function(values[i], i);
  });
}

template <class Real>
void activate(std::int64_t activation, Real* values, std::int64_t count) {
  switch (activation) {
    case HOTPLAN_ACTIVATION_RELU:
      return transform(values, count, [](Real x, std::int64_t) { return relu(x); });
    case HOTPLAN_ACTIVATION_GELU_TANH:
      return transform(values, count, [](Real x, std::int64_t) { return gelu_tanh(x); });
    case HOTPLAN_ACTIVATION_GELU:
      return transform(values, count, [](Real x, std::int64_t) { return gelu(x); });
    case HOTPLAN_ACTIVATION_SILU:
      return transform(values, count, [](Real x, std::int64_t) { return silu(x); });
    default:
      return;
  }
}

/// The scaled sums plus c and the bias, which start `shift` columns further on.
template <class Real>
void before_activation(const Product& product, const Matrix& sums, std::int64_t shift,
                       Real* values) {
  alignas(64) Real others[kChunk];
  const Shape shape{product.m, product.n};
  const std::int64_t count = product.m * product.n;
  const auto add = [&](const Matrix& matrix, Real factor) {
    load_block(matrix.from(0, shift), shape, others);
    transform(values, count,
              [&others, factor](Real x, std::int64_t i) { return x + factor * others[i]; });
  };

  if (const auto alpha = static_cast<Real>(product.alpha); alpha == 0) {
    std::fill_n(values, count, Real{0});  // The sums may be NaN.
  } else {
    load_block(sums, shape, values);
    for (const Matrix* scale : {&product.a_scale, &product.b_scale}) {
      if (!scale->present()) continue;
      load_block(scale->from(0, shift), shape, others);
      transform(values, count, [&others](Real x, std::int64_t i) { return x * others[i]; });
    }
    if (alpha != 1) transform(values, count, [alpha](Real x, std::int64_t) { return alpha * x; });
  }
  if (product.beta != 0) add(product.c, static_cast<Real>(product.beta));
  if (product.bias.present()) add(product.bias, 1);
}

/// For at most kChunk elements, which stay in the first-level cache between the steps.
template <class Real>
void finish_chunk(const Product& product, const Matrix& sums, const Matrix& upper_sums) {
  alignas(64) Real values[kChunk];
  const std::int64_t count = product.m * product.n;
  before_activation(product, sums, 0, values);
  activate(product.activation, values, count);
  if (product.gated()) {
    alignas(64) Real upper[kChunk];
    before_activation(product, upper_sums, product.gate_distance, upper);
    transform(values, count, [&upper](Real x, std::int64_t i) { return x * upper[i]; });
  }
  store_block(values, {product.m, product.n}, product.out);
}

/// Calls `loop(count, body)` with a body that finishes one chunk.
template <class Loop>
void finish_chunks(const Product& product, const Matrix& sums, const Matrix& upper_sums,
                   const Loop& loop) {
  const std::int64_t columns = std::min(product.n, kChunk);
  const Shape chunk{kChunk / columns, columns};
  const std::int64_t across = ceil_div(product.n, columns);
  with_accumulator_type(sums.dtype, [&]<class Real>(Real /*type*/) {
    loop(ceil_div(product.m, chunk.rows) * across, [&](std::int64_t index) {
      const std::int64_t row = index / across * chunk.rows;
      const std::int64_t column = index % across * chunk.columns;
      finish_chunk<Real>(product.block(row, column, chunk), sums.from(row, column),
                         upper_sums.from(row, column));
    });
  });
}

}  // namespace

void finish(const Product& product, const Matrix& sums, const Matrix& upper_sums) {
  finish_chunks(product, sums, upper_sums, [](std::int64_t count, const auto& body) {
    for (std::int64_t index = 0; index < count; ++index) body(index);
  });
}

void finish_in_parallel(const Product& product, const Matrix& sums) {
  const double cost = 3 * kElementCost * static_cast<double>(product.m * product.n);
  finish_chunks(product, sums, {},
                [cost](std::int64_t count, const auto& body) { parallel_for(count, cost, body); });
}

}  // namespace hotplan::cpu::gemm
