#include "ops/attention/row_reference.hpp"

#include <hotplan/ops/attention.h>

#include <cmath>
#include <limits>

namespace hotplan::impl::attention {
namespace {

constexpr double kNoScore = -std::numeric_limits<double>::infinity();
constexpr double kTf32Epsilon = 0x1p-10;

}  // namespace

KeyRange keys_in_band(const Problem& problem, std::int64_t query, std::int64_t queries,
                      std::int64_t length) {
  const std::int64_t causal = problem.options[HOTPLAN_ATTENTION_CAUSAL];
  if (causal == HOTPLAN_CAUSAL_NONE) return {0, length};
  const std::int64_t past_diagonal =
      query + 1 + (causal == HOTPLAN_CAUSAL_TOP_LEFT ? 0 : length - queries);
  const std::int64_t window = problem.options[HOTPLAN_ATTENTION_WINDOW];
  return {window == 0 ? 0 : std::max<std::int64_t>(past_diagonal - window, 0),
          std::min(length, past_diagonal)};
}

Scalars sample_scale_and_softcap(std::int64_t depth) {
  return {6 / std::sqrt(static_cast<double>(depth)), 2.5};
}

RowReference::RowReference(const Problem& problem, const Scalars& scalars, const Operands& operands,
                           std::int64_t head, std::int64_t q_offset)
    : operands_(operands),
      scale_(scalars[HOTPLAN_ATTENTION_SCALE] * operands.k_scale),
      softcap_(problem.options[HOTPLAN_ATTENTION_CAPPED] != 0 ? scalars[HOTPLAN_ATTENTION_SOFTCAP]
                                                              : 0),
      tf32_(problem.options[HOTPLAN_ATTENTION_TF32] != 0),
      sink_(operands.sinks ? operands.sinks.load(head * operands.sinks.stride(0)) : kNoScore),
      query_(row_length(operands.q.layout())),
      largest_(sink_) {
  for (std::int64_t at = 0; at < std::ssize(query_); ++at) {
    query_[at] = operands.q.load(q_offset + (at * operands.q.stride(-1)));
  }
}

void RowReference::add_key(std::int64_t k_offset, std::int64_t v_offset, double added) {
  if (added == kNoScore) return;
  const HostTensor& k = operands_.k;
  double dot = 0;
  double magnitude = 0;
  double squares = 0;
  for (std::int64_t at = 0; at < std::ssize(query_); ++at) {
    const double product = query_[at] * k.load(k_offset + (at * k.stride(-1)));
    dot += product;
    magnitude += std::abs(product);
    squares += product * product;
  }
  const double scaled = scale_ * dot;
  const double score = (softcap_ == 0 ? scaled : softcap_ * std::tanh(scaled / softcap_)) + added;
  keys_.push_back({v_offset, score});
  largest_ = std::max(largest_, score);
  const double in_f32 =
      8 * epsilon(DType::f32) * (1 + (std::abs(scale_) * magnitude) + std::abs(added));
  const double in_tf32 = tf32_ ? kTf32Epsilon * std::abs(scale_) * 2 * std::sqrt(squares) : 0;
  score_error_ = std::max(score_error_, in_f32 + in_tf32);
}

double RowReference::denominator() const {
  if (largest_ == kNoScore) return 0;
  double sum = std::exp(sink_ - largest_);
  for (const Key& key : keys_) sum += std::exp(key.score - largest_);
  return sum;
}

double RowReference::accumulation_error() const {
  return (8 + (std::sqrt(static_cast<double>(keys_.size())) / 4)) * epsilon(DType::f32);
}

std::vector<Expected> RowReference::out(std::span<const std::int64_t> columns) const {
  const HostTensor& v = operands_.v;
  const DType type = dtype(operands_.q.layout());
  const double factor = operands_.v_scale / denominator();
  std::vector<double> weights;
  weights.reserve(keys_.size());
  for (const Key& key : keys_) weights.push_back(std::exp(key.score - largest_) * factor);
  const double least = (1 + std::sqrt(static_cast<double>(keys_.size()))) * least_tolerance(type);
  std::vector<Expected> expected;
  for (const std::int64_t column : columns) {
    double sum = 0;
    double magnitude = 0;
    double squares = 0;
    for (std::size_t at = 0; at < keys_.size(); ++at) {
      const double term = weights[at] * v.load(keys_[at].v_offset + (column * v.stride(-1)));
      sum += term;
      magnitude += std::abs(term);
      squares += term * term;
    }
    // Tensor cores take the weights rounded to q's type.
    const double rounding = (tf32_ ? kTf32Epsilon : epsilon(type)) *
                            (std::abs(sum) + std::min(magnitude, 3 * std::sqrt(squares)));
    expected.push_back(
        {sum, rounding + ((score_error_ + accumulation_error()) * magnitude) + least});
  }
  return expected;
}

Expected RowReference::lse() const {
  if (largest_ == kNoScore) return {kNoScore, 0};
  const double value = largest_ + std::log(denominator());
  return {value, score_error_ + accumulation_error() + (4 * epsilon(DType::f32) * std::abs(value))};
}

}  // namespace hotplan::impl::attention
