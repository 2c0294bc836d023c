// Prints what `run` measured a line at a time, since a workload may have 100,000 of them.
#pragma once

#include <string>
#include <vector>

#include "measure.hpp"
#include "output.hpp"
#include "workload.hpp"

namespace hotplan::cli {

struct StrategyRun {
  std::string strategy;
  DeviceInfo device{};
  std::vector<Measurement> lines{};  ///< One for each line of the workload.
};

struct RunReport {
  const Workload& workload;
  const MeasureOptions& options;
  std::vector<StrategyRun> runs{};
};

void print_as_json(const RunReport& report);
void print_as_text(const RunReport& report);
/// Names each on standard error. Returns whether there was one.
bool report_wrong_results(const RunReport& report);

/// These two take a run from a child process to its parent.
void print_for_parent(const StrategyRun& run);
StrategyRun read_from_child(std::string strategy, std::string output);

}  // namespace hotplan::cli
