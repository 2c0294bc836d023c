// What cuDNN can do to hotplan's contract, decided without asking it: that would take milliseconds.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include <cstddef>
#include <string>

#include "cudnn/graph.hpp"

namespace hotplan::cudnn {

struct Platform {
  std::size_t cudnn_version;  ///< As 91900 for 9.19.0.
  int major_capability;
};

/// Empty if cuDNN may be tried.
std::string refusal(const Platform& platform, const sdk::Problem& problem);
/// Only for a problem that is not refused.
Attention translate(const sdk::Problem& problem);

}  // namespace hotplan::cudnn
