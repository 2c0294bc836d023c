// From a call's arguments to a checked problem, with the pointers and scalars beside it.
#pragma once

#include <hotplan/detail/packing.hpp>

#include "core/op.hpp"
#include "core/problem.hpp"

namespace hotplan::impl {

struct Invocation {
  /// Looks at pointers only for their alignment, and to see which are the same.
  Invocation(const detail::Call& call, const detail::PackedCallOptions& options);

  /// The rules on memory: nothing null, outputs writable, and no overlap with an output.
  void check_memory(const Workspace& workspace) const;

  Problem problem;
  Tensors tensors{};
  Buffers buffers{};
  Scalars scalars{};
};

}  // namespace hotplan::impl
