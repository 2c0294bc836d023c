#include "mock/problem.hpp"

#include <hotplan/sdk/problem.hpp>

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace hotplan::mock {
namespace {

bool same_order(const hotplan_layout& planned, const hotplan_layout& actual) {
  for (int dim = 0; dim < actual.rank; ++dim) {
    const std::int64_t was = planned.strides[dim];
    const std::int64_t now = actual.strides[dim];
    if ((was == 1) != (now == 1) || (was == 0) != (now == 0) || (was < 0) != (now < 0)) {
      return false;
    }
    for (int other = 0; other < actual.rank; ++other) {
      if (std::abs(now) < std::abs(actual.strides[other]) &&
          std::abs(was) > std::abs(planned.strides[other])) {
        return false;
      }
    }
  }
  return true;
}

bool same_family(const hotplan_layout& planned, const hotplan_layout& actual) {
  if (planned.dtype != actual.dtype) return false;
  return actual.dtype == HOTPLAN_DTYPE_NONE ||
         (planned.rank == actual.rank && planned.alias == actual.alias &&
          planned.alignment == actual.alignment &&
          sdk::stride_alignment(planned) == sdk::stride_alignment(actual) &&
          same_order(planned, actual));
}

bool same_strides(const hotplan_layout& planned, const hotplan_layout& actual) {
  return actual.dtype == HOTPLAN_DTYPE_NONE ||
         std::equal(actual.strides, actual.strides + actual.rank, planned.strides);
}

bool rounds_up_to(std::int64_t planned, std::int64_t actual) {
  return actual == 1 ? planned == 1 : actual <= planned;
}

}  // namespace

Problem::Problem(const hotplan_problem& raw)
    : op(raw.op),
      sizes(raw.sizes, raw.sizes + raw.size_count),
      options(raw.options, raw.options + raw.option_count),
      operands(raw.operands, raw.operands + raw.operand_count),
      workspace_limit(raw.workspace_limit) {}

std::string out_of_reach(const Problem& planned, const Problem& actual, std::int32_t reach) {
  if (planned.op != actual.op || planned.options != actual.options ||
      !std::ranges::equal(planned.operands, actual.operands, same_family)) {
    return "of another family";
  }
  if (reach == HOTPLAN_REACH_BUCKET &&
      !std::ranges::equal(planned.sizes, actual.sizes, rounds_up_to)) {
    return "outside its bucket";
  }
  if (reach == HOTPLAN_REACH_EXACT &&
      (planned.sizes != actual.sizes ||
       !std::ranges::equal(planned.operands, actual.operands, same_strides))) {
    return "other than its own";
  }
  return {};
}

}  // namespace hotplan::mock
