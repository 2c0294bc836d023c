#pragma once

#include <hotplan/ops/batch_norm.h>

#include "core/op.hpp"

namespace hotplan::impl {

const Reference& batch_norm_reference();

}  // namespace hotplan::impl
