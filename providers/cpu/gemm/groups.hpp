// A grouped_gemm as the algorithms see it: a product for each group.
#pragma once

#include <hotplan/ops/grouped_gemm.h>

#include <algorithm>
#include <cstdint>

#include "cpu/gemm/operands.hpp"

namespace hotplan::cpu::gemm {

class Groups {
 public:
  explicit Groups(const sdk::Launch& launch);

  /// Calls `body(product)` for each group that has rows, in order.
  template <class Body>
  void for_each(const Body& body) const {
    std::int64_t first = start(0, 0);
    for (std::int64_t group = 0; group < count_; ++group) {
      const std::int64_t end = start(group + 1, first);
      if (end > first) body(product(group, first, end));
      first = end;
    }
  }

  /// Writes zeros to the rows of no group.
  void clear_other_rows() const;

 private:
  std::int64_t start(std::int64_t group, std::int64_t previous) const {
    return std::clamp<std::int64_t>(starts_[group * starts_stride_], previous, whole_.m);
  }
  Product product(std::int64_t group, std::int64_t first, std::int64_t end) const;

  sdk::Problem problem_;
  Product whole_;
  std::int64_t count_;
  const std::int32_t* starts_;
  std::int64_t starts_stride_;
};

}  // namespace hotplan::cpu::gemm
