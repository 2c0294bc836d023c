// What a mock kernel computes. Each op has a file of its own.
#pragma once

#include <vector>

#include "mock/problem.hpp"
#include "mock/script.hpp"

namespace hotplan::mock {

struct Arguments {
  Problem problem;
  std::vector<void*> buffers;
  std::vector<double> scalars;
};

void compute_gemm(const Arguments& arguments, const Candidate& candidate);

}  // namespace hotplan::mock
