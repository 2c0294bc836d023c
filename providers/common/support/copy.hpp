#pragma once

#include <hotplan/ops/copy.h>

#include "common/support/types.hpp"

namespace hotplan::support {

inline constexpr sdk::Support kCopy = sdk::Support(HOTPLAN_OP_COPY)
                                          .operands({HOTPLAN_COPY_X, HOTPLAN_COPY_OUT}, kUpToF64)
                                          .scalars({HOTPLAN_COPY_ALPHA});

}  // namespace hotplan::support
