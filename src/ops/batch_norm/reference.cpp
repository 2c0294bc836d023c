#include <fmt/core.h>

#include <cmath>

#include "core/overlap.hpp"
#include "ops/batch_norm/batch_norm.hpp"

namespace hotplan::impl {
namespace {

constexpr int kX = HOTPLAN_BATCH_NORM_X;
constexpr int kMean = HOTPLAN_BATCH_NORM_RUNNING_MEAN;
constexpr int kVariance = HOTPLAN_BATCH_NORM_RUNNING_VAR;

/// Each runs with and without training.
constexpr auto kCases = std::to_array<std::string_view>({
    "batch=2 channels=3 spatial=16 weight=1 bias=1",
    "batch=2 channels=1",
    "batch=0 channels=3 spatial=4",
    "batch=9 channels=40 weight=1",
    "batch=3 channels=5 spatial=49 bias=1",
    "batch=3 channels=5 spatial=3",
    "batch=4 channels=16 spatial=3136 weight=1 bias=1",
    "batch=3 channels=24 spatial=49 x=transposed out=transposed weight=1 bias=1",
    "batch=2 channels=3 spatial=700 x=transposed out=transposed",
    "batch=4 channels=64 spatial=1500 x=transposed out=transposed weight=1",
    "batch=5 channels=2120 weight=1 bias=1",
    "batch=2 channels=66000",
    "batch=3 channels=8 spatial=20 x=transposed weight=strides:2 running_var=strides:-1",
    "batch=2 channels=4 spatial=5 spatial2=6 x=order:0,1,3,2 out=strides:400,80,8,1",
    "batch=2 channels=4 spatial=24 x=strides:-96,24,-1 align=2",
    "batch=3 channels=8 spatial=24 x=out weight=1",
    "batch=3 channels=8 spatial=24 x=out out=transposed",
    "batch=3 channels=8 spatial=24 weight=1 bias=1 weight_dtype=f32 bias_dtype=f32 "
    "running_mean_dtype=f32 running_var_dtype=f32",
    "batch=3 channels=8 spatial=24 epsilon=2 momentum=1 workspace_limit=0",
    "batch=2..6 channels=8 spatial=1..70 weight=1",
    "batch=1..4 channels=16 spatial=2..300 x=transposed out=transposed",
});

/// Calls `visit` with the offset of each of a channel's elements.
template <class Visit>
void for_each_of_channel(const HostTensor& x, std::int64_t channel, const Visit& visit) {
  Layout plane = x.layout();
  plane.sizes[1] = 1;
  for (std::int64_t row = 0; row < row_count(plane); ++row) {
    const std::int64_t start = x.offset(Row(plane, row).index()) + (channel * x.stride(1));
    for (std::int64_t at = 0; at < row_length(plane); ++at) visit(start + (at * x.stride(-1)));
  }
}

struct Statistics {
  double mean = 0;
  double variance = 0;
  double count = 0;
  double mean_error = 0;      ///< How far a sound f32 mean can be off.
  double variance_error = 0;  ///< The same, as a share.
};

Statistics statistics_of(const HostTensor& x, std::int64_t channel) {
  Statistics result;
  double magnitude = 0;
  for_each_of_channel(x, channel, [&](std::int64_t offset) {
    result.mean += x.load(offset);
    magnitude += std::abs(x.load(offset));
    ++result.count;
  });
  result.mean /= result.count;
  for_each_of_channel(x, channel, [&](std::int64_t offset) {
    result.variance += std::pow(x.load(offset) - result.mean, 2) / result.count;
  });
  const double accumulation = (8 + (std::sqrt(result.count) / 8)) * epsilon(DType::f32);
  result.mean_error = accumulation * magnitude / result.count;
  // Partial means are rounded too, before their spread is added to the variance.
  result.variance_error =
      accumulation + (result.variance > 0 ? result.mean_error / std::sqrt(result.variance) : 0);
  return result;
}

double of_channel(const HostTensor& tensor, std::int64_t channel, double absent = 0) {
  return tensor ? tensor.load(channel * tensor.stride(0)) : absent;
}

Expected expect_running(const HostOperands& operands, double momentum, int slot,
                        std::int64_t channel) {
  const Statistics batch = statistics_of(operands[kX], channel);
  const double unbiased = batch.variance * batch.count / (batch.count - 1);
  const double kept = (1 - momentum) * of_channel(operands[slot], channel);
  const double added = momentum * (slot == kMean ? batch.mean : unbiased);
  const double error = slot == kMean ? batch.mean_error : batch.variance_error * unbiased;
  const DType type = dtype(operands[slot].layout());
  return {kept + added, (momentum * error) +
                            (2 * epsilon(type) * (std::abs(kept) + std::abs(added))) +
                            least_tolerance(type)};
}

class BatchNormReference final : public Reference {
 public:
  Scalars sample_scalars(const Problem& /*problem*/) const override { return {0.02, 0.3}; }

  std::uint32_t shaped_inputs(const Problem& problem) const override {
    return HOTPLAN_SLOT(kVariance) | (shifts_x(problem) ? HOTPLAN_SLOT(kX) : 0);
  }

  /// Gives every other channel a mean far above its deviation.
  void shape_inputs(const Problem& problem, const HostOperands& inputs,
                    Random& /*random*/) const override {
    const HostTensor& x = inputs[kX];
    const HostTensor& variance = inputs[kVariance];
    const double large = dtype(x.layout()) == DType::f32 ? 1000 : 20;
    const bool shifts = shifts_x(problem);
    for (std::int64_t channel = 0; channel < variance.layout().sizes[0]; ++channel) {
      variance.store(channel * variance.stride(0), std::abs(of_channel(variance, channel)));
      if (!shifts || channel % 2 == 0) continue;
      for_each_of_channel(x, channel,
                          [&](std::int64_t offset) { x.store(offset, x.load(offset) + large); });
    }
  }

  std::vector<Expected> expect(const Problem& problem, const HostOperands& operands,
                               const Scalars& scalars, int output, RowIndex row,
                               std::span<const std::int64_t> columns) const override {
    std::vector<Expected> expected;
    expected.reserve(columns.size());
    if (output != HOTPLAN_BATCH_NORM_OUT) {
      for (const std::int64_t channel : columns) {
        expected.push_back(
            expect_running(operands, scalars[HOTPLAN_BATCH_NORM_MOMENTUM], output, channel));
      }
      return expected;
    }
    const HostTensor& x = operands[kX];
    const std::int64_t channel = row[1];
    const Statistics used = problem.options[HOTPLAN_BATCH_NORM_TRAINING] != 0
                                ? statistics_of(x, channel)
                                : Statistics{of_channel(operands[kMean], channel),
                                             of_channel(operands[kVariance], channel)};
    const double scale = of_channel(operands[HOTPLAN_BATCH_NORM_WEIGHT], channel, 1) /
                         std::sqrt(used.variance + scalars[HOTPLAN_BATCH_NORM_EPSILON]);
    const DType type = dtype(x.layout());
    for (const std::int64_t column : columns) {
      const double scaled = (x.load(x.offset(row) + (column * x.stride(-1))) - used.mean) * scale;
      const double value = scaled + of_channel(operands[HOTPLAN_BATCH_NORM_BIAS], channel);
      const double arithmetic =
          (used.variance_error + (8 * epsilon(DType::f32))) * std::abs(scaled);
      expected.push_back({value, arithmetic + (used.mean_error * std::abs(scale)) +
                                     (epsilon(type) * std::abs(value)) + least_tolerance(type)});
    }
    return expected;
  }

  std::vector<std::string> conformance_cases() const override {
    std::vector<std::string> lines;
    for (const std::string_view type : {"f32", "f16", "bf16"}) {
      for (const std::string_view words : kCases) {
        for (const int training : {0, 1}) {
          lines.push_back(fmt::format("batch_norm dtype={} training={} {}", type, training, words));
        }
      }
    }
    return lines;
  }

 private:
  static bool shifts_x(const Problem& problem) {
    const Layout& x = problem.operands[kX];
    return problem.options[HOTPLAN_BATCH_NORM_TRAINING] != 0 && element_count(x) <= 1 << 20 &&
           overlaps_itself(x) == Overlap::no;
  }
};

}  // namespace

const Reference& batch_norm_reference() {
  static const Reference& immortal = *new BatchNormReference;
  return immortal;
}

}  // namespace hotplan::impl
