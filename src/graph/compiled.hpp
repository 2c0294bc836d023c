// A program's state.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/placement.hpp"
#include "planner/planner.hpp"

namespace hotplan::impl {

struct Compiled {
  Compiled(std::shared_ptr<Planner> owner, const GraphData& source,
           const detail::PackedCallOptions& given);
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() = default;

  std::uint64_t aligned_workspace_bytes() const { return layout.bytes + step_workspace_bytes; }

  std::shared_ptr<Planner> planner;
  GraphData graph;  ///< After the passes: each op is a step.
  VirtualLayout layout;
  std::string use;
  /// Only those that are part of a problem count.
  detail::PackedCallOptions options;
  std::shared_ptr<const Preparation> preparation;
  std::uint64_t step_workspace_bytes = 0;
  Reservation reservation;
};

}  // namespace hotplan::impl
