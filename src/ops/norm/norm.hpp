#pragma once

#include <hotplan/ops/norm.h>

#include "core/op.hpp"

namespace hotplan::impl {

/// `centred` is that of layer_norm.
const Reference& norm_reference(bool centred);

}  // namespace hotplan::impl
