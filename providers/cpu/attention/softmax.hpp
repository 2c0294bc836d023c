// The online softmax: rows take in their scores a tile at a time, and keep what they need to
// correct the earlier tiles' weights.
#pragma once

#include <cstdint>
#include <limits>

#include "cpu/matrix.hpp"

namespace hotplan::cpu::attention {

/// The score of a key that a row does not see.
inline constexpr float kHidden = -std::numeric_limits<float>::infinity();
/// A multiple of every instruction set's lanes.
inline constexpr std::int64_t kLanes = 16;
inline constexpr std::int64_t kMostRows = 256;
inline constexpr std::int64_t kMostColumns = 512;

/// The state of some rows after some of their keys, in memory that it does not own.
class Softmax {
 public:
  static constexpr std::int64_t floats(Shape shape) { return shape.rows * (shape.columns + 2); }

  Softmax(float* memory, Shape shape)
      : shape_(shape),
        sums_(memory),
        largest_(sums_ + shape.rows * shape.columns),
        totals_(largest_ + shape.rows) {}

  /// Back to before the first key.
  void reset() const;
  /// Replaces scores by weights, which the caller then multiplies with the values and adds to
  /// sums(). `scores` has `width` floats for each key, of which the first are the rows'. `width` is
  /// below kLanes or a multiple of it, and there is room to round `keys` up to one.
  void weigh(float* scores, std::int64_t keys, std::int64_t width) const;
  /// Takes in the same rows' state after other keys.
  void merge(const Softmax& other) const;
  /// Takes in `count` keys that have the same score in every row, by the sum of their values.
  void merge_alike(float score, std::int64_t count, const float* sum) const;
  /// Takes in a score that has no value.
  void add_sink(std::int64_t row, float score) const;
  float log_sum_exp(std::int64_t row) const;
  /// Turns sums() into the rows' output.
  void normalize(float value_scale) const;

  bool has_in_each_row_a_score_above(float bound) const;
  /// Dense and row-major.
  float* sums() const { return sums_; }

 private:
  void merge_row(std::int64_t row, float largest, float total, const float* sums) const;

  Shape shape_;
  float* sums_;     ///< Of weights times values.
  float* largest_;  ///< Of the scores that are not NaN. A weight is exp(score - largest).
  float* totals_;   ///< Of the weights. A NaN score shows here.
};

}  // namespace hotplan::cpu::attention
