// Graphs and data that several tests use.
#pragma once

#include <hotplan/hotplan.hpp>

#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "support/errors.hpp"

namespace hotplan::test {

inline constexpr DType kF32 = DType::f32;
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

inline Context cpu() { return Context({.device = "cpu"}); }

inline std::vector<float> random_values(std::int64_t count, unsigned seed) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(generator);
  return values;
}

/// y = x @ w @ w @ ..., `steps` times, with x of [s, width].
inline Graph chain(int steps, std::int64_t width = 16, std::int64_t most = 40) {
  Graph graph;
  graph.size("s", 1, most)
      .input("x", kF32, {"s", width})
      .input("w", kF32, {width, width})
      .output("y", kF32, {"s", width});
  std::string from = "x";
  for (int step = 1; step <= steps; ++step) {
    const std::string to = step == steps ? "y" : "t" + std::to_string(step);
    if (step < steps) graph.virtual_tensor(to, kF32, {"s", width});
    graph.add("gemm", {{"a", from}, {"b", "w"}, {"out", to}});
    from = to;
  }
  return graph;
}

}  // namespace hotplan::test
