#include <fmt/core.h>
#include <hotplan/error.hpp>

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <utility>

#include "commands.hpp"
#include "run_report.hpp"
#include "subprocess.hpp"
#include "workload.hpp"

namespace hotplan::cli {
namespace {

Tuning tuning_named(const std::string& name) {
  if (name == "incremental") return Tuning::incremental;
  return name == "exhaustive" ? Tuning::exhaustive : Tuning::off;
}

StrategyRun run_here(const CommonOptions& common, const Workload& workload, const RunOptions& all) {
  const MeasureOptions& options = all.measure;
  if (options.strategy != kHotplan) ignore_plan_file_variable();
  Context context = open_context(common, {.plan_file = all.plan_file,
                                          .tuning = tuning_named(all.tuning),
                                          .candidates = all.candidates});
  if (options.strategy == kPlanPerShape) context.resize(unbounded);

  StrategyRun run{options.strategy, context.device()};
  run.lines.reserve(workload.size());
  Progress progress;
  for (const WorkloadLine& line : workload) {
    progress.begin(run.lines.size(), workload.size(), line.text());
    try {
      run.lines.push_back(line.graph() != nullptr
                              ? measure(context, *line.graph(), options, progress)
                              : measure(context, line.envelope(), options, progress));
    } catch (const Error& error) {
      throw Failure(exit_code_of(error), line.origin + ": " + error.what());
    }
  }
  return run;
}

/// The options given that only the hotplan strategy takes, as arguments.
std::vector<std::string> planning_arguments(const RunOptions& options) {
  std::vector<std::string> arguments;
  if (options.measure.prepare) arguments.emplace_back("--prepare");
  if (!options.plan_file.empty()) arguments.push_back("--plan-file=" + options.plan_file);
  if (options.tuning != "off") arguments.push_back("--tuning=" + options.tuning);
  if (options.candidates != 0) {
    arguments.push_back(fmt::format("--candidates={}", options.candidates));
  }
  return arguments;
}

StrategyRun run_in_new_process(const CommonOptions& common, const Workload& workload,
                               const RunOptions& options, std::string_view strategy) {
  std::vector<std::string> arguments{"run",
                                     "-",
                                     "--from-parent",
                                     "--device=" + common.device,
                                     fmt::format("--calls={}", options.measure.calls),
                                     fmt::format("--seed={}", options.measure.seed),
                                     fmt::format("--strategy={}", strategy)};
  if (options.measure.no_check) arguments.emplace_back("--no-check");
  if (strategy == kHotplan) {
    std::ranges::copy(planning_arguments(options), std::back_inserter(arguments));
  }
  for (const std::string& path : common.providers) arguments.push_back("--provider=" + path);

  fmt::print(stderr, "running {}\n", strategy);
  Finished child = run_self(std::move(arguments), encode_for_child(workload));
  if (child.exit != Exit::success) {
    throw Failure(child.exit, fmt::format("the {} run failed", strategy));
  }
  return read_from_child(std::string(strategy), std::move(child.output));
}

}  // namespace

Exit run(const CommonOptions& common, const RunOptions& options) {
  if (const auto given = planning_arguments(options);
      !given.empty() && options.measure.strategy != kHotplan) {
    throw Failure(Exit::bad_input,
                  given.front() + " does not apply to " + options.measure.strategy);
  }
  if (options.candidates != 0 && options.tuning == "off") {
    throw Failure(Exit::bad_input, "--candidates needs --tuning incremental or exhaustive");
  }
  const Workload workload = options.from_parent
                                ? read_from_parent()
                                : read_workload(options.workload, options.graph_flags);
  if ((options.compare || options.measure.strategy != kHotplan) &&
      std::ranges::any_of(workload, &WorkloadLine::graph)) {
    throw Failure(Exit::bad_input,
                  "a graph is always compiled first, so --compare and --strategy do not apply");
  }
  RunReport report{workload, options.measure};
  if (options.compare) {
    // A process keeps the kernels and heuristics that it has loaded, so each strategy gets a new
    // one.
    for (const std::string_view strategy : kStrategies) {
      report.runs.push_back(run_in_new_process(common, workload, options, strategy));
    }
  } else {
    report.runs.push_back(run_here(common, workload, options));
  }
  if (options.from_parent) {
    print_for_parent(report.runs.front());
    return Exit::success;
  }
  (common.json ? print_as_json : print_as_text)(report);
  return report_wrong_results(report) ? Exit::wrong_result : Exit::success;
}

}  // namespace hotplan::cli
