// Figures beside their targets, and what they were measured on.
#pragma once

#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace hotplan::gpu_bench {

class Targets {
 public:
  void at_most(std::string what, double figure, double limit) {
    rows_.push_back({std::move(what), figure, "<=", limit, figure <= limit});
  }
  void at_least(std::string what, double figure, double limit) {
    rows_.push_back({std::move(what), figure, ">=", limit, figure >= limit});
  }

  void print() const {
    std::printf("\n%-64s%9s%11s\n", "Figure", "measured", "target");
    for (const Row& row : rows_) {
      std::printf("%-64s%9.4g  %s%7.4g  %s\n", row.what.c_str(), row.figure, row.relation,
                  row.limit, row.met ? "met" : "MISSED");
    }
  }

 private:
  struct Row {
    std::string what;
    double figure;
    const char* relation;
    double limit;
    bool met;
  };

  std::vector<Row> rows_;
};

inline Context gpu_context() { return Context({.device = "cuda:0"}); }

inline void print_platform() {
  const Context context = gpu_context();
  std::printf("%s\n", context.device().model.c_str());
  for (const ProviderInfo& provider : context.providers()) {
    std::printf("%s: %s%s\n", provider.name.c_str(), provider.version.c_str(),
                provider.skipped.c_str());
  }
}

struct Part {
  std::string name;
  void (*report)(Targets&);
};

/// Those that are named, or else all.
inline void run_parts(const std::vector<std::string>& names, const std::vector<Part>& parts) {
  for (const std::string& name : names) {
    if (std::ranges::count(parts, name, &Part::name) == 0) {
      throw std::runtime_error("this benchmark has no part named " + name);
    }
  }
  print_platform();
  Targets targets;
  for (const Part& part : parts) {
    if (names.empty() || std::ranges::count(names, part.name) != 0) part.report(targets);
  }
  targets.print();
}

/// Hands `run` the arguments, and turns what it throws into a message and an exit code.
inline int run_main(int argc, char** argv, void (*run)(const std::vector<std::string>&)) {
  try {
    static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s: %s\n", argv[0], error.what()));
    return 1;
  }
}

}  // namespace hotplan::gpu_bench
