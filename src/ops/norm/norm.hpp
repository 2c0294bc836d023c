#pragma once

#include <hotplan/ops/norm.h>

#include "core/op.hpp"

namespace hotplan::impl {

const Op& layer_norm_op();
const Op& rms_norm_op();
/// `centred` is that of layer_norm.
const Reference& norm_reference(bool centred);

}  // namespace hotplan::impl
