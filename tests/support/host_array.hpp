// Strided f32 and f64 test data, indexed without any of the library's code.
#pragma once

#include <hotplan/tensor.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace hotplan::test {

using Index = std::vector<std::int64_t>;

inline void for_each_index(const Index& sizes, const std::function<void(const Index&)>& visit) {
  if (std::ranges::count(sizes, 0) != 0) return;
  Index index(sizes.size(), 0);
  for (;;) {
    visit(index);
    std::size_t dim = sizes.size();
    while (dim > 0 && ++index[dim - 1] == sizes[dim - 1]) index[--dim] = 0;
    if (dim == 0) return;
  }
}

template <class T>
class HostArray {
 public:
  /// Full of NaN, between the elements too.
  HostArray(Index sizes, Index strides) : sizes_(std::move(sizes)), strides_(std::move(strides)) {
    std::int64_t last = 0;
    for (std::size_t dim = 0; dim < sizes_.size(); ++dim) {
      const std::int64_t reach = std::max<std::int64_t>(sizes_[dim] - 1, 0) * strides_[dim];
      origin_ -= std::min<std::int64_t>(reach, 0);
      last += std::max<std::int64_t>(reach, 0);
    }
    memory_.assign(origin_ + last + 1, std::numeric_limits<T>::quiet_NaN());
  }

  /// With its dimensions in any order, and now and then padded or reversed.
  static HostArray in_random_layout(const Index& sizes, std::mt19937& random) {
    Index order(sizes.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (random() % 2 == 0) std::ranges::shuffle(order, random);
    Index strides(sizes.size());
    std::int64_t stride = 1;
    for (const std::int64_t dim : order) {
      if (random() % 6 == 0) stride += 1 + static_cast<std::int64_t>(random() % 3);
      strides[dim] = random() % 12 == 0 ? -stride : stride;
      stride *= std::max<std::int64_t>(sizes[dim], 1);
    }
    return {sizes, strides};
  }

  void randomize(std::mt19937& random) {
    std::uniform_real_distribution<T> values(-1, 1);
    for_each_index(sizes_, [&](const Index& index) { at(index) = values(random); });
  }

  /// Broadcasts: the index may be longer than the rank, and beyond a size of 1.
  T& at(const Index& index) {
    std::int64_t offset = origin_;
    for (std::size_t dim = 0; dim < sizes_.size(); ++dim) {
      if (sizes_[dim] != 1) offset += index[index.size() - sizes_.size() + dim] * strides_[dim];
    }
    return memory_.at(offset);
  }

  Tensor tensor() { return {memory_.data() + origin_, sizes_, strides_}; }
  const Index& sizes() const { return sizes_; }
  const std::vector<T>& memory() const { return memory_; }

 private:
  Index sizes_;
  Index strides_;
  std::int64_t origin_ = 0;
  std::vector<T> memory_;
};

}  // namespace hotplan::test
