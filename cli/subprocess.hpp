#pragma once

#include <string>
#include <vector>

#include "common.hpp"

namespace hotplan::cli {

struct Finished {
  Exit exit;
  std::string output;
};

/// Runs this program anew, with `input` as its standard input. Standard error is shared.
Finished run_self(std::vector<std::string> arguments, const std::string& input);

}  // namespace hotplan::cli
