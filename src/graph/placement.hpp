// Where in the workspace each virtual tensor lies.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph_data.hpp"

namespace hotplan::impl {

struct VirtualLayout {
  std::vector<std::uint64_t> origins;  ///< By tensor: the offset of its element (0, 0, ...).
  std::uint64_t bytes = 0;
};

/// For the largest sizes. Two share memory only if one's last op comes before the other's first.
/// Throws if a virtual tensor is read before any op has written to it, or an output never is.
VirtualLayout place_virtual_tensors(const GraphData& graph);

std::vector<std::int64_t> largest_sizes(const GraphData& graph);

}  // namespace hotplan::impl
