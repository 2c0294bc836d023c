// hotplan's GEMM against direct cuBLASLt, on the layers of Llama-3-8B and GPT-2, beside its
// targets. The arguments name the parts to run: host, wide, device, hits and threads. Without
// any, all run.
#include <hotplan/hotplan.hpp>

#include <algorithm>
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
constexpr const char* kUnpreparedMode = "--cold-unprepared";
constexpr const char* kPreparedMode = "--cold-prepared";
constexpr const char* kHeuristicMode = "--cold-heuristic";

void print_layer(LayerShape shape) { std::printf("  %5" PRId64 " x %-5" PRId64, shape.n, shape.k); }

HostSweep unprepared_in_fresh_process(std::size_t layer, DType dtype) {
  return in_fresh_process<HostSweep>(
      {kUnpreparedMode, std::to_string(layer), std::to_string(static_cast<int>(dtype))});
}

void print_sweep(LayerShape shape, const char* contender, const HostSweep& sweep) {
  print_layer(shape);
  std::printf("  %-12s%12.0f%9.1f%9.1f%10.1f%6" PRId64 "%13.0f\n", contender, sweep.first_call,
              sweep.p50, sweep.p99, sweep.max, sweep.slowest_m, sweep.prepare_time / 1e3);
}

void report_host_time(Scorecard& card) {
  std::puts("\nHost time of a call at 200 unseen m, us; each contender in a fresh process");
  std::puts(
      "      n x k                    first call      p50      p99       max  at m  prepare, ms");
  std::vector<double> tails;
  std::uint64_t queries = 0;
  std::uint64_t new_entries = 0;
  for (std::size_t layer = 0; layer < kLayers.size(); ++layer) {
    const HostSweep ours = unprepared_in_fresh_process(layer, DType::bf16);
    const auto prepared = in_fresh_process<HostSweep>({kPreparedMode, std::to_string(layer)});
    print_sweep(kLayers[layer], "hotplan", ours);
    print_sweep(kLayers[layer], "prepared", prepared);
    print_sweep(kLayers[layer], "heuristic",
                in_fresh_process<HostSweep>({kHeuristicMode, std::to_string(layer)}));
    tails.push_back(ours.p99);
    queries += prepared.queries;
    new_entries += prepared.new_entries;
  }
  card.at_most("p99 host time without prepare, us, worst layer", maximum(tails), 30);
  card.at_most("queries after prepare", static_cast<double>(queries), 0);
  card.at_most("new entries after prepare", static_cast<double>(new_entries), 0);
}

void report_wide_types(Scorecard& /*card*/) {
  std::puts("\nThe same without prepare in f32 and f64");
  for (const std::size_t layer : {0, 4}) {
    print_sweep(kLayers.at(layer), "f32", unprepared_in_fresh_process(layer, DType::f32));
    print_sweep(kLayers.at(layer), "f64", unprepared_in_fresh_process(layer, DType::f64));
  }
}

/// Of one contender over the peer.
struct Speeds {
  void add(const DeviceTimes& times, double DeviceTimes::* contender) {
    all.push_back(times.peer / times.*contender);
    if (times.m <= 16) few_rows.push_back(all.back());
  }
  double worst() const { return std::ranges::min(all); }
  void print() const {
    std::printf("%14.3f%7.3f%7.3f", geometric_mean(all), geometric_mean(few_rows), worst());
  }

  std::vector<double> all, few_rows;
};

void report_device_time(Scorecard& card) {
  constexpr std::array kContenders{&DeviceTimes::first_call, &DeviceTimes::prepared,
                                   &DeviceTimes::portable};
  std::puts(
      "\nSpeed on the device over the heuristic's choice for each m, log-uniform in 1..8192.");
  std::puts("Each contender has its geomean, that for m up to 16, and its worst.");
  std::puts(
      "      n x k                      first call                    prepared               "
      "cuda/portable  TB/s at m = 1, peer's  worst m");
  std::array<Speeds, kContenders.size()> overall;
  for (const LayerShape shape : kLayers) {
    const std::vector<DeviceTimes> all = time_on_device(shape);
    print_layer(shape);
    for (std::size_t contender = 0; contender < kContenders.size(); ++contender) {
      Speeds speeds;
      for (const DeviceTimes& times : all) {
        speeds.add(times, kContenders.at(contender));
        overall.at(contender).add(times, kContenders.at(contender));
      }
      speeds.print();
    }
    const double megabytes = 2e-6 * static_cast<double>(shape.n * shape.k);
    const DeviceTimes worst =
        std::ranges::min(all, {}, [](const DeviceTimes& one) { return one.peer / one.first_call; });
    std::printf("%15.2f%8.2f%9" PRId64 "\n", megabytes / all[0].first_call, megabytes / all[0].peer,
                worst.m);
  }
  std::printf("%15s", "all");
  for (const Speeds& speeds : overall) speeds.print();
  std::puts("");
  card.at_least("speed over the heuristic, geomean", geometric_mean(overall[0].all), 1.03);
  card.at_least("speed over the heuristic, geomean for m up to 16",
                geometric_mean(overall[0].few_rows), 1.1);
  card.at_least("speed over the heuristic, worst", overall[0].worst(), 0.9);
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
  if (arguments.size() == 3 && arguments[0] == kUnpreparedMode) {
    send_to_parent(sweep_unprepared(kLayers.at(std::stoul(arguments[1])),
                                    static_cast<DType>(std::stoi(arguments[2]))));
  } else if (arguments.size() == 2 && arguments[0] == kPreparedMode) {
    send_to_parent(sweep_prepared(kLayers.at(std::stoul(arguments[1]))));
  } else if (arguments.size() == 2 && arguments[0] == kHeuristicMode) {
    send_to_parent(sweep_heuristic_per_shape(kLayers.at(std::stoul(arguments[1]))));
  } else {
    run_parts(arguments, {{"host", report_host_time},
                          {"wide", report_wide_types},
                          {"device", report_device_time},
                          {"hits", report_hits},
                          {"threads", report_threads}});
  }
}

}  // namespace
}  // namespace hotplan::bench

int main(int argc, char** argv) {
  return hotplan::bench::run_main(argc, argv, hotplan::bench::run);
}
