// Runs the parts of a GPU benchmark, and says what they were measured on.
#pragma once

#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "scorecard.hpp"

namespace hotplan::bench {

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
  void (*report)(Scorecard&);
};

/// Those that are named, or else all.
inline void run_parts(const std::vector<std::string>& names, const std::vector<Part>& parts) {
  for (const std::string& name : names) {
    if (std::ranges::count(parts, name, &Part::name) == 0) {
      throw std::runtime_error("this benchmark has no part named " + name);
    }
  }
  print_platform();
  Scorecard card;
  for (const Part& part : parts) {
    if (names.empty() || std::ranges::count(names, part.name) != 0) part.report(card);
  }
  card.print();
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

}  // namespace hotplan::bench
