#pragma once

#include <hotplan/tensor.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace hotplan::python {

/// The sizes of a result. For operands that do not fit they are arbitrary: the op says what is
/// wrong.
class Sizes {
 public:
  static Sizes with_columns(const Tensor& rows, std::int64_t columns) {
    Sizes result;
    result.rank_ = rows.sizes().size();
    std::ranges::copy(rows.sizes(), result.sizes_.begin());
    if (rows.rank() != 0) result.sizes_[result.rank_ - 1] = columns;
    return result;
  }
  static Sizes with_columns_of(const Tensor& rows, const Tensor& columns) {
    return with_columns(rows, columns.rank() == 0 ? 0 : columns.size(-1));
  }

  Extents view() const { return std::span(sizes_.data(), rank_); }

 private:
  std::size_t rank_ = 0;
  std::array<std::int64_t, kMaxRank> sizes_{};
};

}  // namespace hotplan::python
