// Summaries of samples, of which there must be at least one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace hotplan::bench {

/// By nearest rank; `share` is in (0, 1].
inline double percentile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  const double rank = std::ceil(share * static_cast<double>(samples.size()));
  return samples.at(static_cast<std::size_t>(rank) - 1);
}

inline double median(const std::vector<double>& samples) { return percentile(samples, 0.5); }
inline double maximum(const std::vector<double>& samples) { return percentile(samples, 1); }

inline double geometric_mean(const std::vector<double>& samples) {
  double logarithms = 0;
  for (const double sample : samples) logarithms += std::log(sample);
  return std::exp(logarithms / static_cast<double>(samples.size()));
}

}  // namespace hotplan::bench
