// Graph files as workloads, with the sizes and scalars of the command line.
#pragma once

#include <hotplan/graph.hpp>

#include <string>
#include <utility>
#include <vector>

namespace hotplan::cli {

struct GraphFlags {
  std::vector<std::string> sizes;    ///< Each NAME=N or NAME=LEAST..MOST.
  std::vector<std::string> scalars;  ///< Each NAME=VALUE.
};

struct GraphWork {
  Graph graph;
  std::vector<std::pair<std::string, double>> scalars{};

  /// As "graph of 7 ops, s=1..1024".
  std::string summary() const;
};

/// A flag goes to every graph that has its name, and at least one must.
void apply(const GraphFlags& flags, const std::vector<GraphWork*>& graphs);

}  // namespace hotplan::cli
