// Random operands. Constant ones draw less power, and run at a higher clock than real work does.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "common/cuda/status.hpp"
#include "support/device_array.hpp"

namespace hotplan::bench {

template <class Element>
gpu_support::DeviceArray<Element> random_array(std::int64_t count, unsigned seed) {
  constexpr std::int64_t kPeriod = 1000003;  // A prime, so that no two rows are alike.
  std::mt19937 generator(seed);
  std::normal_distribution<float> normal;
  std::vector<Element> pattern(std::min(count, kPeriod));
  std::ranges::generate(pattern, [&] { return Element(normal(generator)); });
  gpu_support::DeviceArray<Element> array(count);
  array.tile(pattern);
  return array;
}

/// Copies of an operand, so many that each has left the L2 cache before its next turn, as a
/// model's weights have.
template <class Element>
class RotatingOperand {
 public:
  RotatingOperand(std::int64_t count, unsigned seed)
      : count_(count), copies_(random_array<Element>(count * copies_past_l2(count), seed)) {}

  const Element* next() {
    first_ = (first_ + count_) % copies_.size();
    return copies_.data() + first_;
  }

 private:
  static std::int64_t copies_past_l2(std::int64_t count) {
    int l2_bytes = 0;
    cuda::check(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0), "reading L2's size");
    return 2 + 3 * std::int64_t{l2_bytes} / (count * std::int64_t{sizeof(Element)});
  }

  std::int64_t count_;
  gpu_support::DeviceArray<Element> copies_;
  std::int64_t first_ = 0;
};

}  // namespace hotplan::bench
