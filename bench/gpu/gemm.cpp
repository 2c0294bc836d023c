// hotplan's GEMM against direct cuBLASLt, on the layers of Llama-3-8B and GPT-2, beside its
// targets. The arguments name the parts to run: host, device, builds, hits and threads. Without
// any, all run.
#include <hotplan/hotplan.hpp>

#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "fresh_process.hpp"
#include "gemm_experiments.hpp"
#include "parts.hpp"
#include "statistics.hpp"

namespace hotplan::bench {
namespace {

constexpr std::array<LayerShape, 5> kLayers{
    {{4096, 4096}, {14336, 4096}, {4096, 14336}, {768, 3072}, {2304, 768}}};
constexpr const char* kPreparedMode = "--cold-prepared";
constexpr const char* kHeuristicMode = "--cold-heuristic";

void print_layer(LayerShape shape) { std::printf("  %5" PRId64 " x %-5" PRId64, shape.n, shape.k); }

void report_host_time(Scorecard& card) {
  std::puts("\nHost time of a call over the sweep, us; each contender in a fresh process");
  std::puts(
      "      n x k       prepared: p50     p99      max  heuristic: p50      p99       max"
      "  prepare, ms");
  std::vector<double> ratios;
  std::uint64_t queries = 0;
  std::uint64_t new_entries = 0;
  for (std::size_t layer = 0; layer < kLayers.size(); ++layer) {
    const auto ours = in_fresh_process<HostSweep>({kPreparedMode, std::to_string(layer)});
    const auto theirs = in_fresh_process<HostSweep>({kHeuristicMode, std::to_string(layer)});
    print_layer(kLayers[layer]);
    std::printf("%16.1f%8.1f%9.1f%16.1f%9.1f%10.1f%13.0f\n", ours.p50, ours.p99, ours.max,
                theirs.p50, theirs.p99, theirs.max, ours.prepare_time / 1e3);
    ratios.push_back(ours.p99 / theirs.p99);
    queries += ours.queries;
    new_entries += ours.new_entries;
  }
  card.at_most("queries after prepare", static_cast<double>(queries), 0);
  card.at_most("new entries after prepare", static_cast<double>(new_entries), 0);
  card.at_most("p99 host time / heuristic per shape, worst layer", maximum(ratios), 0.02);
}

void report_device_time(Scorecard& card) {
  std::puts("\nDevice time on prepared buckets / on the heuristic's choice for each m");
  std::puts("      n x k      geomean     p99   worst  m = 64, 128, 192...");
  std::vector<double> means;
  for (const LayerShape shape : kLayers) {
    const std::vector<double> ratios = device_time_ratios(shape);
    means.push_back(geometric_mean(ratios));
    print_layer(shape);
    std::vector<double> round;
    for (std::size_t m = 64; m <= ratios.size(); m += 64) round.push_back(ratios[m - 1]);
    std::printf("%9.3f%8.3f%8.3f%21.3f\n", means.back(), percentile(ratios, 0.99), maximum(ratios),
                geometric_mean(round));
  }
  card.at_most("device time / heuristic per shape, worst geomean", maximum(means), 1.05);
}

void report_builds(Scorecard& card) {
  std::puts("\nPlans built by the sweep without prepare");
  std::vector<double> builds;
  for (const LayerShape shape : kLayers) {
    builds.push_back(static_cast<double>(builds_in_unprepared_sweep(shape)));
    print_layer(shape);
    std::printf("%9.0f\n", builds.back());
  }
  card.at_most("plans built without prepare, worst layer", maximum(builds), 100);
}

void report_hits(Scorecard& card) {
  std::puts("\nHost time of a hit, us");
  std::puts("      n x k         m  hand-held  hotplan   ratio  given workspace   ratio");
  std::vector<double> ratios;
  std::vector<double> given;
  for (const LayerShape shape : kLayers) {
    for (const int m : {1, 16, 512}) {
      const HitTimes times = time_hits(shape, m);
      ratios.push_back(times.hotplan / times.hand_held);
      given.push_back(times.given_workspace / times.hand_held);
      print_layer(shape);
      std::printf("%6d%11.2f%9.2f%8.3f%17.2f%8.3f\n", m, times.hand_held, times.hotplan,
                  ratios.back(), times.given_workspace, given.back());
    }
  }
  card.at_most("hit / hand-held plan, geomean", geometric_mean(ratios), 1.10);
  card.at_most("hit / hand-held plan, worst case", maximum(ratios), 1.10);
  card.at_most("the same given a workspace, geomean", geometric_mean(given), 1.10);
  card.at_most("the same given a workspace, worst case", maximum(given), 1.10);
}

void report_threads(Scorecard& /*card*/) {
  std::puts("\nThousands of hits a second at 16 x 256 x 256\n  threads  hotplan  hand-held");
  for (const int threads : {1, 2, 4, 8}) {
    const HitRates rates = rate_hits({256, 256}, 16, threads);
    std::printf("%9d%9.0f%11.0f\n", threads, rates.hotplan / 1e3, rates.hand_held / 1e3);
  }
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 2 && arguments[0] == kPreparedMode) {
    send_to_parent(sweep_prepared(kLayers.at(std::stoul(arguments[1]))));
  } else if (arguments.size() == 2 && arguments[0] == kHeuristicMode) {
    send_to_parent(sweep_heuristic_per_shape(kLayers.at(std::stoul(arguments[1]))));
  } else {
    run_parts(arguments, {{"host", report_host_time},
                          {"device", report_device_time},
                          {"builds", report_builds},
                          {"hits", report_hits},
                          {"threads", report_threads}});
  }
}

}  // namespace
}  // namespace hotplan::bench

int main(int argc, char** argv) {
  return hotplan::bench::run_main(argc, argv, hotplan::bench::run);
}
