// How long a large plan file takes to load. The provider computes nothing.
#include <fmt/core.h>
#include <unistd.h>
#include <hotplan/hotplan.hpp>

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <vector>

#include "scorecard.hpp"
#include "statistics.hpp"
#include "timing.hpp"

namespace {

using namespace hotplan;

Context open_context() {
  return Context({.device = "cpu", .capacity = unbounded, .providers = {HOTPLAN_NULL_PROVIDER}});
}

/// A hundred entries to a family.
void write_file(const std::filesystem::path& path, std::int64_t entries) {
  Context context = open_context();
  for (std::int64_t at = 0; at < entries; ++at) {
    context.prepare(fmt::format("gemm dtype=bf16 m={} n=4096 k=11008 b=transposed bias=1 tag={}",
                                2 + at % 100, at / 100));
  }
  std::filesystem::remove(path);
  context.save(path);
}

double load_milliseconds(const std::filesystem::path& path, std::int64_t entries) {
  write_file(path, entries);
  std::vector<double> times(7);
  for (double& time : times) {
    Context context = open_context();
    time = 1e3 * bench::seconds_each(1, [&] {
             if (context.load(path).loaded != static_cast<std::uint64_t>(entries)) {
               throw std::runtime_error("entries were lost");
             }
           });
  }
  fmt::print("{} entries: {} bytes\n", entries, std::filesystem::file_size(path));
  return bench::median(times);
}

}  // namespace

int main() {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("hotplan-bench-{}", getpid());
  std::filesystem::create_directory(folder);
  const double small = load_milliseconds(folder / "plans.hotplan", 10'000);
  const double large = load_milliseconds(folder / "plans.hotplan", 100'000);
  std::filesystem::remove_all(folder);
  bench::Scorecard card;
  card.at_most("loading 10,000 entries, ms", small, 100);
  card.at_most("loading 100,000 entries, ms", large, 1000);
  card.print();
}
