#pragma once

#include <cstdint>

namespace hotplan::bench {

/// Heap allocations so far, by any thread and any library.
std::uint64_t allocation_count();

}  // namespace hotplan::bench
