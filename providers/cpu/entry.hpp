#pragma once

#include <hotplan/provider.h>

namespace hotplan::cpu {

/// The provider that is linked into the library. Lives as long as the process.
const hotplan_provider* entry();

}  // namespace hotplan::cpu
