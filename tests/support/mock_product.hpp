#pragma once

#include <hotplan/hotplan.hpp>

#include <cstdint>

#include "mock/gpu.hpp"

namespace hotplan::mock {

struct Shape {
  std::int64_t m = 8;
  std::int64_t n = 16;
  std::int64_t k = 16;
};

/// An f32 gemm with a bias, in device memory, on small integers so that any order of summation
/// gives the same result.
class Product {
 public:
  explicit Product(Shape shape = {}, int seed = 0, int device = 0);

  /// New inputs, and an output of NaN.
  void fill(int seed);
  const GemmArgs& args() const { return args_; }
  void run(Context& context, const CallOptions& options = {}) const;
  bool correct() const;
  bool untouched() const;

 private:
  Shape shape_;
  Memory a_, b_, bias_, out_;
  GemmArgs args_;
};

}  // namespace hotplan::mock
