#include "cpu/attention/softmax.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "cpu/activations.hpp"
#include "cpu/simd.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {
namespace {

static_assert(kMostRows >= kLanes * (kLanes - 1), "a stripe of few rows must fit");

/// Passes over a NaN score.
float larger(float largest, float score) { return score > largest ? score : largest; }

/// What to subtract from scores. Infinity minus infinity would give a row without keys NaN.
float shift_for(float largest) { return largest == kHidden ? 0 : largest; }

/// Scores in stripes of whole vectors. A stripe holds one key, or several if there are few rows;
/// either way its lane i belongs to row i % width.
class Stripes {
 public:
  Stripes(float* scores, std::int64_t keys, std::int64_t width)
      : scores_(scores), lanes_(std::lcm(width, kLanes)), count_(ceil_div(keys * width, lanes_)) {
    std::fill(scores + keys * width, scores + count_ * lanes_, kHidden);
  }

  std::int64_t lanes() const { return lanes_; }

  void find_largest(float* largest) const {
    std::fill_n(largest, lanes_, kHidden);
    for_each_score(
        [=](float score, std::int64_t lane) { largest[lane] = larger(largest[lane], score); });
  }

  void exponentiate(const float* shifts, float* totals) const {
    std::fill_n(totals, lanes_, 0.F);
    for_each_score([=](float& score, std::int64_t lane) {
      score = exponential(score - shifts[lane]);
      totals[lane] += score;
    });
  }

 private:
  template <class Visit>
  void for_each_score(const Visit& visit) const {
    for (std::int64_t stripe = 0; stripe < count_; ++stripe) {
      float* const scores = scores_ + stripe * lanes_;
#pragma omp simd
      for (std::int64_t lane = 0; lane < lanes_; ++lane) visit(scores[lane], lane);
    }
  }

  float* scores_;
  std::int64_t lanes_;
  std::int64_t count_;
};

}  // namespace

void Softmax::reset() const {
  std::fill_n(sums_, shape_.rows * shape_.columns, 0.F);
  std::fill_n(largest_, shape_.rows, kHidden);
  std::fill_n(totals_, shape_.rows, 0.F);
}

void Softmax::weigh(float* scores, std::int64_t keys, std::int64_t width) const {
  vectorized([&](auto /*bytes*/) {
    const std::int64_t rows = shape_.rows;
    const std::int64_t columns = shape_.columns;
    const Stripes stripes(scores, keys, width);
    alignas(64) float shifts[kMostRows];
    alignas(64) float corrections[kMostRows];
    alignas(64) float totals[kMostRows];
    stripes.find_largest(shifts);
    for (std::int64_t lane = stripes.lanes() - 1; lane >= width; --lane) {
      shifts[lane - width] = larger(shifts[lane - width], shifts[lane]);
    }
#pragma omp simd
    for (std::int64_t row = 0; row < rows; ++row) {
      const float before = largest_[row];
      largest_[row] = larger(before, shifts[row]);
      shifts[row] = shift_for(largest_[row]);
      // Before a row's first key there is nothing to correct.
      corrections[row] = exponential(before == kHidden ? 0 : before - shifts[row]);
      totals_[row] *= corrections[row];
    }
    for (std::int64_t lane = width; lane < stripes.lanes(); ++lane)
      shifts[lane] = shifts[lane - width];
    for (std::int64_t row = 0; row < rows; ++row) {
      const float correction = corrections[row];
      if (correction == 1) continue;
      float* const sums = sums_ + row * columns;
      for (std::int64_t i = 0; i < columns; ++i) sums[i] *= correction;
    }
    stripes.exponentiate(shifts, totals);
    for (std::int64_t lane = 0; lane < stripes.lanes(); lane += width) {
      for (std::int64_t row = 0; row < rows; ++row) totals_[row] += totals[lane + row];
    }
  });
}

void Softmax::merge_row(std::int64_t row, float largest, float total, const float* sums) const {
  const float merged = larger(largest_[row], largest);
  const float own = exponential(largest_[row] - shift_for(merged));
  const float theirs = exponential(largest - shift_for(merged));
  float* const own_sums = sums_ + row * shape_.columns;
  for (std::int64_t i = 0; i < shape_.columns; ++i) {
    own_sums[i] = own * own_sums[i] + theirs * sums[i];
  }
  totals_[row] = own * totals_[row] + theirs * total;
  largest_[row] = merged;
}

void Softmax::merge(const Softmax& other) const {
  vectorized([&](auto /*bytes*/) {
    for (std::int64_t row = 0; row < shape_.rows; ++row) {
      merge_row(row, other.largest_[row], other.totals_[row], other.sums_ + row * shape_.columns);
    }
  });
}

void Softmax::merge_alike(float score, std::int64_t count, const float* sum) const {
  vectorized([&](auto /*bytes*/) {
    for (std::int64_t row = 0; row < shape_.rows; ++row) {
      merge_row(row, score, static_cast<float>(count), sum);
    }
  });
}

bool Softmax::has_in_each_row_a_score_above(float bound) const {
  return *std::min_element(largest_, largest_ + shape_.rows) > bound;
}

void Softmax::add_sink(std::int64_t row, float score) const {
  static constexpr std::array<float, kMostColumns> kNoValue{};
  vectorized([&](auto /*bytes*/) { merge_row(row, score, 1, kNoValue.data()); });
}

float Softmax::log_sum_exp(std::int64_t row) const {
  return largest_[row] + std::log(totals_[row]);
}

void Softmax::normalize(float value_scale) const {
  vectorized([&](auto /*bytes*/) {
    for (std::int64_t row = 0; row < shape_.rows; ++row) {
      const float total = totals_[row];
      float* const sums = sums_ + row * shape_.columns;
      for (std::int64_t i = 0; i < shape_.columns; ++i)
        sums[i] = total == 0 ? 0 : sums[i] / total * value_scale;
    }
  });
}

}  // namespace hotplan::cpu::attention
