#include "run_report.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <sstream>
#include <utility>

namespace hotplan::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Latency, first, p50, p99, max, total)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, prepared, prepare_ms, host, done, flops, cache,
                                   cache_with_prepare, compared, worst_error, failure)

namespace {

Json describe(const Latency& latency) {
  return {
      {"first", latency.first}, {"p50", latency.p50}, {"p99", latency.p99}, {"max", latency.max}};
}

Json describe(const CacheCounts& counts) {
  Json named;
  for (std::size_t i = 0; i < counts.size(); ++i) named[kCacheCounters[i].first] = counts[i];
  return named;
}

Json describe(const Measurement& result, const std::string& strategy) {
  return {{"strategy", strategy},
          {"prepare_ms", result.prepared ? Json(result.prepare_ms) : Json()},
          {"host_us", describe(result.host)},
          {"done_us", describe(result.done)},
          {"total_ms", result.done.total / 1e3},
          {"gflops", result.flops / result.done.total / 1e3},
          {"cache", describe(result.cache)},
          {"cache_with_prepare", describe(result.cache_with_prepare)},
          {"check",
           {{"passed", result.failure.empty()},
            {"compared", result.compared},
            {"worst_error", result.worst_error},
            {"failure", result.failure}}}};
}

}  // namespace

void print_as_json(const RunReport& report) {
  const Json head{{"device", cli::describe(report.runs.front().device)},
                  {"calls", report.options.calls},
                  {"seed", report.options.seed}};
  print_json_with_list(head, "lines", report.workload.size(), [&](std::size_t index) {
    Json runs = Json::array();
    for (const StrategyRun& run : report.runs) {
      runs.push_back(describe(run.lines[index], run.strategy));
    }
    const WorkloadLine& line = report.workload[index];
    return Json{{"origin", line.origin}, {"line", line.text()}, {"runs", std::move(runs)}};
  });
}

void print_as_text(const RunReport& report) {
  print_device(cli::describe(report.runs.front().device));
  fmt::print("{} calls a line. first, p50, p99 and max: host time of a call in microseconds.\n",
             report.options.calls);
  const auto line_row = [&](std::size_t index) {
    return Json{{"number", index + 1}, {"line", report.workload[index].text()}};
  };
  print_table(report.workload.size(), line_row, {{"#", "/number"}, {"problem", "/line"}});
  const std::size_t strategies = report.runs.size();
  const auto run_row = [&](std::size_t index) {
    const StrategyRun& run = report.runs[index % strategies];
    const Measurement& result = run.lines[index / strategies];
    Json row = describe(result, run.strategy);
    row["number"] = (index / strategies) + 1;
    if (!result.failure.empty()) {
      row["verdict"] = "WRONG";
    } else if (result.compared > 0) {
      row["verdict"] = "ok";
    }
    if (strategies == 1) row["strategy"] = nullptr;
    return row;
  };
  print_table(report.workload.size() * strategies, run_row,
              {{"#", "/number"},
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

bool report_wrong_results(const RunReport& report) {
  bool any = false;
  for (std::size_t index = 0; index < report.workload.size(); ++index) {
    for (const StrategyRun& run : report.runs) {
      const std::string& failure = run.lines[index].failure;
      if (failure.empty()) continue;
      fmt::print(stderr, "hotplan: {}: wrong result: {}\n",
                 printable(report.workload[index].origin), failure);
      any = true;
    }
  }
  return any;
}

// CBOR, since a wrong result's error may be infinite, which JSON's text cannot say.
void print_for_parent(const StrategyRun& run) {
  const auto print = [](const nlohmann::json& value) {
    std::string bytes;
    nlohmann::json::to_cbor(value, bytes);
    fmt::print("{}", bytes);
  };
  print({run.device.name, run.device.model, run.lines.size()});
  for (const Measurement& line : run.lines) print(line);
}

StrategyRun read_from_child(std::string strategy, std::string output) {
  std::istringstream input(std::move(output));
  const auto next = [&] { return nlohmann::json::from_cbor(input, /*strict=*/false); };
  const nlohmann::json head = next();
  StrategyRun run{std::move(strategy), {head.at(0), head.at(1)}};
  run.lines.resize(head.at(2));
  for (Measurement& line : run.lines) next().get_to(line);
  return run;
}

}  // namespace hotplan::cli
