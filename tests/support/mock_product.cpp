#include "support/mock_product.hpp"

#include <algorithm>
#include <cmath>

namespace hotplan::mock {
namespace {

Memory floats(std::int64_t count, int device) { return Memory(count * sizeof(float), device); }

void fill_with_integers(const Memory& memory, std::int64_t count, int seed) {
  for (std::int64_t at = 0; at < count; ++at) {
    memory.data<float>()[at] = static_cast<float>((at * at + seed) % 13 - 6);
  }
}

}  // namespace

Product::Product(Shape shape, int seed, int device)
    : shape_(shape),
      a_(floats(shape.m * shape.k, device)),
      b_(floats(shape.k * shape.n, device)),
      bias_(floats(shape.n, device)),
      out_(floats(shape.m * shape.n, device)),
      args_{.a = Tensor(a_.data<float>(), {shape.m, shape.k}),
            .b = Tensor(b_.data<float>(), {shape.k, shape.n}),
            .bias = Tensor(bias_.data<float>(), {shape.n}),
            .out = Tensor(out_.data<float>(), {shape.m, shape.n})} {
  fill(seed);
}

void Product::fill(int seed) {
  const auto [m, n, k] = shape_;
  fill_with_integers(a_, m * k, seed);
  fill_with_integers(b_, k * n, seed + 1);
  fill_with_integers(bias_, n, seed + 2);
  std::fill_n(out_.data<float>(), m * n, NAN);
}

void Product::run(Context& context, const CallOptions& options) const {
  gemm(context, args_, options);
}

bool Product::correct() const {
  const auto [m, n, k] = shape_;
  for (std::int64_t at = 0; at < m * n; ++at) {
    float sum = bias_.data<float>()[at % n];
    for (std::int64_t inner = 0; inner < k; ++inner) {
      sum += a_.data<float>()[at / n * k + inner] * b_.data<float>()[inner * n + at % n];
    }
    if (sum != out_.data<float>()[at]) return false;
  }
  return true;
}

bool Product::untouched() const {
  const float* const out = out_.data<float>();
  return std::all_of(out, out + shape_.m * shape_.n, [](float value) { return std::isnan(value); });
}

}  // namespace hotplan::mock
