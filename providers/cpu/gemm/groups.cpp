#include "cpu/gemm/groups.hpp"

#include <utility>

#include "cpu/elements.hpp"
#include "cpu/gemm/epilogue.hpp"

namespace hotplan::cpu::gemm {

Groups::Groups(const sdk::Launch& launch)
    : problem_(launch.problem()),
      whole_(product_of(problem_)),
      count_(problem_.size(HOTPLAN_GROUPED_GROUPS)),
      starts_(launch.buffer<const std::int32_t>(HOTPLAN_GROUPED_STARTS)),
      starts_stride_(problem_.operand(HOTPLAN_GROUPED_STARTS).strides[0]) {
  bind(whole_, launch);
}

Product Groups::product(std::int64_t group, std::int64_t first, std::int64_t end) const {
  Product product = whole_.block(first, 0, {end - first, whole_.n});
  const auto advance = [&](Matrix& matrix, std::uint32_t slot) {
    if (matrix.present()) matrix.offset += group * problem_.operand(slot).strides[0];
  };
  advance(product.b, HOTPLAN_GROUPED_B);
  advance(product.bias, HOTPLAN_GROUPED_BIAS);
  advance(product.b_scale, HOTPLAN_GROUPED_B_SCALE);
  return product;
}

void Groups::clear_other_rows() const {
  const std::int64_t first = start(0, 0);
  std::int64_t end = first;
  for (std::int64_t group = 1; group <= count_; ++group) end = start(group, end);
  for (const auto& [from, to] : {std::pair(std::int64_t{0}, first), std::pair(end, whole_.m)}) {
    if (from == to) continue;
    // With an alpha of 0 the epilogue reads no sums.
    Product zeros;
    zeros.m = to - from;
    zeros.n = whole_.n;
    zeros.out = whole_.out.from(from, 0);
    zeros.alpha = 0;
    finish_in_parallel(zeros, zeros.out);
  }
}

}  // namespace hotplan::cpu::gemm
