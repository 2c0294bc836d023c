#pragma once

#include <hotplan/ops/copy.h>

#include "common/support/types.hpp"

namespace hotplan::support {

inline constexpr sdk::Support kCopy = sdk::Support(HOTPLAN_OP_COPY)
                                          .operands({HOTPLAN_COPY_X, HOTPLAN_COPY_OUT}, kUpToF64)
                                          .scalars({HOTPLAN_COPY_ALPHA});
inline constexpr sdk::Support kCopyWithFp8 = kCopy.operands(
    {HOTPLAN_COPY_X, HOTPLAN_COPY_OUT}, {HOTPLAN_DTYPE_F8_E4M3, HOTPLAN_DTYPE_F16,
                                         HOTPLAN_DTYPE_BF16, HOTPLAN_DTYPE_F32, HOTPLAN_DTYPE_F64});

}  // namespace hotplan::support
