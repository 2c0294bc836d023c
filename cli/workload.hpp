#pragma once

#include <hotplan/problem.hpp>

#include <string>
#include <vector>

namespace hotplan::cli {

struct WorkloadLine {
  std::string origin;  ///< "file:line" or "argument N", for messages.
  Envelope envelope;
};

using Workload = std::vector<WorkloadLine>;

/// Each argument is a file, "-" for standard input, or a problem line, whole or word by word.
/// Throws a Failure that lists the bad lines.
Workload read_workload(const std::vector<std::string>& arguments);

/// Hands a workload, with its origins, to a child process that reads it from standard input.
std::string encode_for_child(const Workload& workload);
Workload read_from_parent();

}  // namespace hotplan::cli
