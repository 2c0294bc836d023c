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
  explicit Sizes(const Tensor& like) : rank_(like.sizes().size()) {
    std::ranges::copy(like.sizes(), sizes_.begin());
  }
  static Sizes with_columns_of(const Tensor& rows, const Tensor& columns) {
    Sizes result(rows);
    if (rows.rank() != 0 && columns.rank() != 0) result.from_end(1) = columns.size(-1);
    return result;
  }

  Extents view() const { return std::span(sizes_.data(), rank_); }

 private:
  std::int64_t& from_end(int dim) { return sizes_[rank_ - static_cast<std::size_t>(dim)]; }

  std::size_t rank_;
  std::array<std::int64_t, kMaxRank> sizes_{};
};

}  // namespace hotplan::python
