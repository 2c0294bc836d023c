// Means and variances that stay accurate beside a large mean. A short piece is summed in f32 around
// a guess at its mean, and once more if the guess was far off; pieces are merged in f64.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "cpu/elements.hpp"
#include "cpu/runs.hpp"

namespace hotplan::cpu {

/// The most values that are summed in f32, over the lanes of several vectors.
inline constexpr std::int64_t kLongestPiece = 2048;

/// Of some values' distances from a centre.
struct Sums {
  float values;
  float squares;

  /// Whether a variance taken from these would lose more than 2 bits to cancellation.
  bool off_centre(std::int64_t count) const {
    const double sum = values;
    return sum * sum > 0.75 * static_cast<double>(count) * squares;
  }
  bool overflowed() const { return !std::isfinite(squares); }
};

/// Trivial, so that large arrays of it cost nothing until they are used.
struct Moments {
  double count;
  double mean;
  double squares;  ///< The sum of squared distances from the mean.

  static Moments around(float centre, std::int64_t values, Sums sums) {
    const auto size = static_cast<double>(values);
    const double offset = sums.values * (1 / size);
    return {size, centre + offset, std::max(sums.squares - sums.values * offset, 0.0)};
  }

  void merge(const Moments& other) {
    if (count == 0) {
      *this = other;
      return;
    }
    const double distance = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + distance * distance * count * share;
    mean += distance * share;
    count += other.count;
  }
};

/// Computes (value - mean) * scale as (value - centre) * scale + shift. The shift restores what the
/// mean loses on its way to f32.
struct Standardizer {
  static Standardizer of(double mean, double factor) {
    const auto rounded = static_cast<float>(mean);
    return {rounded, static_cast<float>(factor), static_cast<float>((rounded - mean) * factor)};
  }

  auto operator()(auto values) const { return (values - centre) * scale + shift; }

  float centre;
  float scale;
  float shift;
};

/// The compiler drops whichever sum the caller ignores.
template <class P>
Sums sums_around(float centre, Run<typename P::Element> run, std::int64_t count) {
  using Floats = typename P::Floats;
  // Several chains, so that no addition waits for the one before.
  Floats values[4]{};
  Floats squares[4]{};
  const auto add = [&](int chain, Floats vector) {
    const Floats distance = vector - centre;
    values[chain] += distance;
    squares[chain] += distance * distance;
  };
  std::int64_t at = 0;
  const auto add_packet = [&](int chain) {
    const auto packet = P::load(run.data + at);
    add(chain, packet.first);
    add(chain + 1, packet.second);
    at += P::kSize;
  };
  if (run.stride == 1) {
    while (at + 2 * P::kSize <= count) {
      add_packet(0);
      add_packet(2);
    }
    if (at + P::kSize <= count) add_packet(0);
  }
  const auto total = [](const Floats* chains) {
    return sum_of_lanes<P::kLanes, float>((chains[0] + chains[1]) + (chains[2] + chains[3]));
  };
  // A strided run is all tail: too long a chain for f32.
  double tail_values = 0;
  double tail_squares = 0;
  for (; at < count; ++at) {
    const double distance = widen(run[at]) - centre;
    tail_values += distance;
    tail_squares += distance * distance;
    keep_scalar();
  }
  return {total(values) + static_cast<float>(tail_values),
          total(squares) + static_cast<float>(tail_squares)};
}

/// For values whose squares overflow f32. Unless `centred`, the mean is taken to be 0.
template <class T>
[[gnu::cold, gnu::noinline]] Moments moments_in_f64(Run<T> run, std::int64_t count, bool centred) {
  Moments moments{static_cast<double>(count), 0, 0};
  for (std::int64_t at = 0; centred && at < count; ++at) moments.mean += widen(run[at]);
  moments.mean /= moments.count;
  for (std::int64_t at = 0; at < count; ++at) {
    const double distance = widen(run[at]) - moments.mean;
    moments.squares += distance * distance;
  }
  return moments;
}

/// Unless `centred`, the mean is taken to be 0.
template <class P>
Moments moments_of(Run<typename P::Element> run, std::int64_t count, bool centred) {
  Moments total{};
  for (std::int64_t first = 0; first < count; first += kLongestPiece) {
    const std::int64_t size = std::min(kLongestPiece, count - first);
    if (centred) {
      float centre = 0;
      Sums sums = sums_around<P>(0, run.from(first), size);
      if (sums.overflowed()) {
        total.merge(moments_in_f64(run.from(first), size, true));
        continue;
      }
      if (sums.off_centre(size)) {
        centre = sums.values / static_cast<float>(size);
        sums = sums_around<P>(centre, run.from(first), size);
      }
      total.merge(Moments::around(centre, size, sums));
    } else {
      total.count += static_cast<double>(size);
      const Sums sums{0, sums_around<P>(0, run.from(first), size).squares};
      total.squares +=
          sums.overflowed() ? moments_in_f64(run.from(first), size, false).squares : sums.squares;
    }
  }
  return total;
}

}  // namespace hotplan::cpu
