// How the references read where sequences and groups start.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/host_tensor.hpp"

namespace hotplan::impl {

/// The `parts + 1` starts. Each is the largest so far, clamped to the rows.
inline std::vector<std::int64_t> clamped_starts(const HostTensor& given, std::int64_t parts,
                                                std::int64_t rows) {
  std::vector<std::int64_t> starts(parts + 1);
  std::int64_t largest = 0;
  for (std::int64_t at = 0; at <= parts; ++at) {
    const auto start = static_cast<std::int64_t>(given.load(at * given.stride(0)));
    starts[at] = largest = std::clamp(start, largest, rows);
  }
  return starts;
}

}  // namespace hotplan::impl
