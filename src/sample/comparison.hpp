// Judges one output against the op's reference.
#pragma once

#include <hotplan/sample.hpp>

#include "core/op.hpp"

namespace hotplan::impl {

struct Comparison {
  const Problem& problem;
  const HostOperands& before;
  const Scalars& scalars;
  std::uint64_t seed;

  /// Every element if that is cheap, else a sample. Adds to the result.
  void compare(int slot, const HostTensor& output, CheckResult& result) const;
  /// Two results, where they are farthest apart. If either is wrong anywhere that
  /// a sample would miss, it is there.
  void compare_where_unlike(int slot, const HostTensor& output, const HostTensor& other,
                            CheckResult& result, CheckResult& others_result) const;
  void compare_row(int slot, const HostTensor& output, RowIndex row,
                   std::span<const std::int64_t> columns, CheckResult& result) const;
};

/// Fails on an element that is not finite. Then copies `before` over all elements, so that whatever
/// still differs between the two was written outside the tensor.
void check_written_and_undo(const OperandSpec& spec, const HostTensor& output,
                            const HostTensor& before, CheckResult& result);

}  // namespace hotplan::impl
