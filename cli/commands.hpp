// The commands. Each has a file of its own; main.cpp maps the command line onto their options.
#pragma once

#include <string>
#include <vector>

#include "common.hpp"
#include "measure.hpp"

namespace hotplan::cli {

struct RunOptions {
  std::vector<std::string> workload;
  MeasureOptions measure;
  bool compare = false;
  bool from_parent = false;  ///< This is one of the processes that `compare` starts.
};
Exit run(const CommonOptions& common, const RunOptions& options);

struct ExplainOptions {
  std::vector<std::string> words;
};
Exit explain(const CommonOptions& common, const ExplainOptions& options);

Exit info(const CommonOptions& common);

struct CheckOptions {
  std::vector<std::string> providers;
  std::string op;
};
Exit check(const CommonOptions& common, const CheckOptions& options);

}  // namespace hotplan::cli
