// The layers of the host's engine, each with an f64 reference that uses none of the library.
#pragma once

#include <cstddef>
#include <functional>
#include <random>
#include <vector>

#include "plugin/host/layer.hpp"

namespace hotplan::host {

struct Values {
  Shape shape;
  std::vector<double> elements;
};

struct Profile {
  std::vector<Shape> min, opt, max;
};

struct Case {
  Work work;
  DType dtype;
  std::vector<Profile> profiles;
  std::function<Values(const std::vector<Values>& inputs)> reference;
  /// An output may be off by this many steps of its type, at 1 or at its own size.
  double tolerance;
  /// Shapes within a profile.
  std::function<std::vector<Shape>(const Profile&, std::mt19937&)> draw{};
};

inline constexpr std::size_t kFixedLayers = 24;
inline constexpr std::size_t kDistinctShapes = 20;

/// Attention at one shape each. The last ones repeat the first ones' shapes with another scale.
std::vector<Case> fixed_cases();
/// Attention with two profiles, and a graph.
std::vector<Case> dynamic_cases();

}  // namespace hotplan::host
