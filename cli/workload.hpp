#pragma once

#include <hotplan/problem.hpp>

#include <string>
#include <variant>
#include <vector>

#include "graph_workload.hpp"

namespace hotplan::cli {

struct WorkloadLine {
  std::string origin;  ///< "file:line" or "argument N", for messages.
  /// A problem line stays text, which takes a hundredth of the memory of its Envelope.
  std::variant<std::string, GraphWork> content;

  /// Null for a problem line.
  const GraphWork* graph() const { return std::get_if<GraphWork>(&content); }
  Envelope envelope() const { return Envelope(std::get<std::string>(content)); }
  std::string text() const {
    return graph() != nullptr ? graph()->summary() : std::get<std::string>(content);
  }
};

using Workload = std::vector<WorkloadLine>;

/// Each argument is a file, "-" for standard input, or a problem line, whole or word by word.
/// A file may be a graph. Throws a Failure that lists the bad lines.
Workload read_workload(const std::vector<std::string>& arguments, const GraphFlags& flags);

/// Hands a workload of problem lines, with its origins, to a child process that reads it from
/// standard input.
std::string encode_for_child(const Workload& workload);
Workload read_from_parent();

}  // namespace hotplan::cli
