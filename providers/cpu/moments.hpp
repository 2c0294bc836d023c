// Means and variances that stay accurate beside a large mean. A short piece is summed in f32, once
// for a rough mean and again around that; pieces are merged in f64.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "cpu/elements.hpp"
#include "cpu/runs.hpp"

namespace hotplan::cpu {

/// Trivial, so that large arrays of it cost nothing until they are used.
struct Moments {
  double count;
  double mean;
  double squares;  ///< The sum of squared distances from the mean.

  /// From the sums of some values' distances from `centre`, and of the squares of those.
  static Moments around(float centre, std::int64_t values, float sum, float sum_of_squares) {
    const auto size = static_cast<double>(values);
    const double offset = sum * (1 / size);
    return {size, centre + offset, std::max(sum_of_squares - sum * offset, 0.0)};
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
  Standardizer() = default;
  Standardizer(double mean, double factor)
      : centre(static_cast<float>(mean)),
        scale(static_cast<float>(factor)),
        shift(static_cast<float>((centre - mean) * factor)) {}

  float operator()(float value) const { return (value - centre) * scale + shift; }

  float centre;
  float scale;
  float shift;
};

namespace detail {

template <int Lanes>
float add_lanes(Vector<float, Lanes> vector) {
  if constexpr (Lanes == 4) {
    return (vector[0] + vector[2]) + (vector[1] + vector[3]);
  } else {
    Vector<float, Lanes / 2> halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return add_lanes<Lanes / 2>(halves[0] + halves[1]);
  }
}

struct Sums {
  float values;
  float squares;
};

/// Of the distances from `centre`. The compiler drops whichever sum the caller ignores.
template <int Lanes, class T>
Sums sums_around(float centre, const T* values, std::int64_t count) {
  using Floats = Vector<float, Lanes>;
  // Several chains, so that no addition waits for the one before.
  constexpr int kChains = 4;
  Floats sums[kChains]{};
  Floats squares[kChains]{};
  std::int64_t at = 0;
  const auto add_vector = [&](int chain) {
    const Floats distance = load_vector<Lanes>(values + at) - centre;
    sums[chain] += distance;
    squares[chain] += distance * distance;
    at += Lanes;
  };
  while (at + kChains * Lanes <= count) {
#pragma GCC unroll 4
    for (int chain = 0; chain < kChains; ++chain) add_vector(chain);
  }
  while (at + Lanes <= count) add_vector(0);
  Sums total{add_lanes<Lanes>((sums[0] + sums[1]) + (sums[2] + sums[3])),
             add_lanes<Lanes>((squares[0] + squares[1]) + (squares[2] + squares[3]))};
  for (; at < count; ++at) {
    const float distance = widen(values[at]) - centre;
    total.values += distance;
    total.squares += distance * distance;
  }
  return total;
}

}  // namespace detail

/// Unless `centred`, the mean is taken to be 0.
template <int Lanes, class T>
Moments moments_of(Run<T> run, std::int64_t count, bool centred) {
  constexpr std::int64_t kPiece = 1024;
  T gathered[kPiece];
  Moments total{};
  for (std::int64_t first = 0; first < count; first += kPiece) {
    const std::int64_t size = std::min(kPiece, count - first);
    const T* values = &run[first];
    if (run.stride != 1) {
      for (std::int64_t i = 0; i < size; ++i) gathered[i] = run[first + i];
      values = gathered;
    }
    if (centred) {
      const float centre =
          detail::sums_around<Lanes>(0, values, size).values / static_cast<float>(size);
      const detail::Sums sums = detail::sums_around<Lanes>(centre, values, size);
      total.merge(Moments::around(centre, size, sums.values, sums.squares));
    } else {
      total.count += static_cast<double>(size);
      total.squares += detail::sums_around<Lanes>(0, values, size).squares;
    }
  }
  return total;
}

}  // namespace hotplan::cpu
