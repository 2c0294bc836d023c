#pragma once

#include "core/lowering.hpp"
#include "core/op.hpp"

namespace hotplan::impl {

const Reference& copy_reference();

/// Adds a copy between tensors of the same sizes, and its time to the estimate.
StepWriter add_copy(Lowering& lowering, const rates::Rates& device, const Placed& from,
                    const Placed& to);

}  // namespace hotplan::impl
