#include <fmt/core.h>
#include <hotplan/error.hpp>

#include <algorithm>
#include <cstdio>
#include <iterator>

#include "commands.hpp"
#include "output.hpp"
#include "subprocess.hpp"
#include "workload.hpp"

namespace hotplan::cli {
namespace {

Json describe(const Latency& latency) {
  return {
      {"first", latency.first}, {"p50", latency.p50}, {"p99", latency.p99}, {"max", latency.max}};
}

Json count_between(const Stats& before, const Stats& after) {
  return {{"hits", after.hits - before.hits},
          {"covered", after.covered - before.covered},
          {"misses", after.misses - before.misses},
          {"builds", after.builds - before.builds},
          {"queries", after.queries - before.queries},
          {"envelope_rejects", after.envelope_rejects - before.envelope_rejects},
          {"refinements", after.refinements - before.refinements},
          {"trials", after.trials - before.trials},
          {"restored", after.restored - before.restored},
          {"stale_decisions", after.stale_decisions - before.stale_decisions},
          {"evictions", after.evictions - before.evictions},
          {"entries", after.entries}};
}

Json describe(const Measurement& result, const std::string& strategy) {
  return {{"strategy", strategy},
          {"prepare_ms", result.prepare_ms ? Json(*result.prepare_ms) : Json()},
          {"host_us", describe(result.host)},
          {"done_us", describe(result.done)},
          {"total_ms", result.done.total / 1e3},
          {"gflops", result.flops / result.done.total / 1e3},
          {"cache", count_between(result.before, result.after)},
          {"cache_with_prepare", count_between(result.at_start, result.after)},
          {"check",
           {{"passed", result.failure.empty()},
            {"compared", result.compared},
            {"worst_error", result.worst_error},
            {"failure", result.failure}}}};
}

Tuning tuning_named(const std::string& name) {
  if (name == "incremental") return Tuning::incremental;
  return name == "exhaustive" ? Tuning::exhaustive : Tuning::off;
}

Json run_here(const CommonOptions& common, const Workload& workload, const RunOptions& all) {
  const MeasureOptions& options = all.measure;
  if (options.strategy != kHotplan) ignore_plan_file_variable();
  Context context = open_context(common, {.plan_file = all.plan_file,
                                          .tuning = tuning_named(all.tuning),
                                          .candidates = all.candidates});
  if (options.strategy == kPlanPerShape) context.resize(unbounded);

  Json lines = Json::array();
  Progress progress;
  for (const WorkloadLine& line : workload) {
    const std::string& origin = line.origin;
    progress.begin(lines.size(), workload.size(), line.text());
    try {
      const Json run = describe(
          std::visit([&](const auto& work) { return measure(context, work, options, progress); },
                     line.content),
          options.strategy);
      lines.push_back({{"origin", origin}, {"line", line.text()}, {"runs", Json::array({run})}});
    } catch (const Error& error) {
      throw Failure(exit_code_of(error), origin + ": " + error.what());
    }
  }
  return {{"device", cli::describe(context.device())},
          {"calls", options.calls},
          {"seed", options.seed},
          {"lines", lines}};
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

Json run_in_new_process(const CommonOptions& common, const Workload& workload,
                        const RunOptions& options, std::string_view strategy) {
  std::vector<std::string> arguments{"run",
                                     "-",
                                     "--from-parent",
                                     "--json",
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
  const Finished child = run_self(std::move(arguments), encode_for_child(workload));
  if (child.exit != Exit::success) {
    throw Failure(child.exit, fmt::format("the {} run failed", strategy));
  }
  return Json::parse(child.output);
}

/// A process keeps the kernels and heuristics that it has loaded, so each strategy gets a new one.
Json compare(const CommonOptions& common, const Workload& workload, const RunOptions& options) {
  Json result;
  for (const std::string_view strategy : kStrategies) {
    const Json part = run_in_new_process(common, workload, options, strategy);
    if (result.is_null()) {
      result = part;
      continue;
    }
    for (std::size_t i = 0; i < workload.size(); ++i) {
      result["lines"][i]["runs"].push_back(part.at("lines").at(i).at("runs").at(0));
    }
  }
  return result;
}

void print_text(const Json& result) {
  print_device(result.at("device"));
  fmt::print("{} calls a line. first, p50, p99 and max: host time of a call in microseconds.\n",
             result.at("calls").get<std::size_t>());
  Json lines = Json::array();
  Json runs = Json::array();
  for (const Json& line : result.at("lines")) {
    const std::size_t number = lines.size() + 1;
    lines.push_back({{"number", number}, {"line", line.at("line")}});
    for (Json run : line.at("runs")) {
      run["number"] = number;
      if (run.at("check").at("passed") == false) {
        run["verdict"] = "WRONG";
      } else if (run.at("check").at("compared") > 0) {
        run["verdict"] = "ok";
      }
      if (line.at("runs").size() == 1) run.erase("strategy");
      runs.push_back(std::move(run));
    }
  }
  print_table(lines, {{"#", "/number"}, {"problem", "/line"}});
  print_table(runs, {{"#", "/number"},
                     {"strategy", "/strategy"},
                     {"prepare ms", "/prepare_ms"},
                     {"first", "/host_us/first"},
                     {"p50", "/host_us/p50"},
                     {"p99", "/host_us/p99"},
                     {"max", "/host_us/max"},
                     {"total ms", "/total_ms"},
                     {"GFLOP/s", "/gflops"},
                     {"hits", "/cache/hits"},
                     {"covered", "/cache/covered"},
                     {"misses", "/cache/misses"},
                     {"builds", "/cache/builds"},
                     {"queries", "/cache_with_prepare/queries"},
                     {"trials", "/cache_with_prepare/trials"},
                     {"check", "/verdict"}});
}

Exit report_wrong_results(const Json& result) {
  Exit exit = Exit::success;
  for (const Json& line : result.at("lines")) {
    for (const Json& run : line.at("runs")) {
      if (run.at("check").at("passed") == true) continue;
      fmt::print(stderr, "hotplan: {}: wrong result: {}\n",
                 printable(line.at("origin").get<std::string>()),
                 run.at("check").at("failure").get<std::string>());
      exit = Exit::wrong_result;
    }
  }
  return exit;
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
  const Json result = (options.compare ? compare : run_here)(common, workload, options);
  (common.json ? print_json : print_text)(result);
  return options.from_parent ? Exit::success : report_wrong_results(result);
}

}  // namespace hotplan::cli
