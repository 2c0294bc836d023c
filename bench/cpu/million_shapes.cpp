// How much a million distinct shapes grow the process. The provider computes nothing.
#include <fmt/core.h>
#include <hotplan/hotplan.hpp>

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "scorecard.hpp"

namespace {

using namespace hotplan;

constexpr std::int64_t kSide = 100;

double megabytes_of(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size())) * 1024 / 1e6;
  }
  throw std::runtime_error("/proc/self/status has no " + field);
}

struct Scenario {
  const char* name;
  const char* use;
  bool tagged;
};

void call_every_shape(const Scenario& scenario) {
  const std::vector<float> input(kSide * kSide);
  std::vector<float> output(kSide * kSide);
  Context context({.device = "cpu", .providers = {HOTPLAN_NULL_PROVIDER}});
  for (std::int64_t shape = 0; shape < kSide * kSide * kSide; ++shape) {
    const std::int64_t m = 1 + shape % kSide;
    const std::int64_t n = 1 + shape / kSide % kSide;
    const std::int64_t k = 1 + shape / kSide / kSide;
    gemm(context,
         {.a = Tensor(input.data(), {m, k}),
          .b = Tensor(input.data(), {k, n}),
          .out = Tensor(output.data(), {m, n})},
         {.tag = scenario.tagged ? shape : 0, .use = scenario.use});
  }
  const Stats stats = context.stats();
  fmt::print("{}: {} builds, {} evictions, {} entries\n", scenario.name, stats.builds,
             stats.evictions, stats.entries);
}

}  // namespace

int main() {
  const double before = megabytes_of("VmRSS:");
  for (const Scenario& scenario : {Scenario{"bucket plans", "null/bucket", false},
                                   Scenario{"exact plans", "null/exact", false},
                                   Scenario{"a tag for each shape", "null/bucket", true}}) {
    call_every_shape(scenario);
  }
  bench::Scorecard card;
  card.at_most("peak growth of resident memory, MB", megabytes_of("VmHWM:") - before, 64);
  card.print();
}
