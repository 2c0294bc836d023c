#include <hotplan/ops/gemm.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "ops/gemm/gemm.hpp"

namespace hotplan::impl {
namespace {

double activate(std::int64_t activation, double x) {
  switch (activation) {
    case HOTPLAN_ACTIVATION_RELU:
      return std::max(x, 0.0);
    case HOTPLAN_ACTIVATION_GELU_TANH:
      return 0.5 * x *
             (1.0 + std::tanh(std::sqrt(2.0 / std::numbers::pi) * (x + (0.044715 * x * x * x))));
    case HOTPLAN_ACTIVATION_GELU:
      return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    case HOTPLAN_ACTIVATION_SILU:
      return x / (1.0 + std::exp(-x));
    default:
      return x;
  }
}

struct Dot {
  double sum = 0.0;
  double magnitude = 0.0;
  double squares = 0.0;
};

/// How far a sound implementation's dot product can be off.
double dot_tolerance(const Problem& problem, const Dot& dot) {
  const bool wide = dtype(problem.operands[HOTPLAN_GEMM_A]) == DType::f64;
  // Tensor cores truncate as they accumulate, so their error grows faster than rounding's would.
  const double steps = 8.0 + (std::sqrt(static_cast<double>(problem.sizes[HOTPLAN_GEMM_K])) / 4.0);
  const double accumulation = steps * epsilon(wide ? DType::f64 : DType::f32) * dot.magnitude;
  if (problem.options[HOTPLAN_GEMM_TF32] == 0) return accumulation;
  return accumulation + (0x1p-9 * ((3.0 * std::sqrt(dot.squares)) + std::abs(dot.sum)));
}

class GemmReference final : public Reference {
 public:
  Scalars sample_scalars(const Problem& problem) const override {
    // Below 1, so that repeated calls with c = out stay finite.
    return {0.75, problem.has(HOTPLAN_GEMM_C) ? -0.5 : 0.0};
  }

  std::uint32_t shaped_inputs(const Problem& problem) const override {
    const bool unread = problem.has(HOTPLAN_GEMM_C) && problem.is_constant(HOTPLAN_GEMM_BETA) &&
                        problem.constants[HOTPLAN_GEMM_BETA] == 0.0;
    return unread ? HOTPLAN_SLOT(HOTPLAN_GEMM_C) : 0;
  }

  void shape_inputs(const Problem& /*problem*/, const HostOperands& inputs,
                    Random& /*random*/) const override {
    const HostTensor& c = inputs[HOTPLAN_GEMM_C];
    for (std::int64_t row = 0; row < row_count(c.layout()); ++row) {
      const std::int64_t start = c.offset(Row(c.layout(), row).index());
      for (std::int64_t column = 0; column < row_length(c.layout()); ++column) {
        c.store(start + (column * c.stride(-1)), std::numeric_limits<double>::quiet_NaN());
      }
    }
  }

  std::vector<Expected> expect(const Problem& problem, const HostOperands& operands,
                               const Scalars& scalars, int /*output*/, RowIndex row,
                               std::span<const std::int64_t> columns) const override {
    const HostTensor& a = operands[HOTPLAN_GEMM_A];
    const HostTensor& b = operands[HOTPLAN_GEMM_B];
    const HostTensor& c = operands[HOTPLAN_GEMM_C];
    const HostTensor& bias = operands[HOTPLAN_GEMM_BIAS];
    const double alpha = scalars[HOTPLAN_GEMM_ALPHA];
    const double beta = scalars[HOTPLAN_GEMM_BETA];
    const DType type = dtype(problem.operands[HOTPLAN_GEMM_OUT]);

    std::vector<double> a_row(problem.sizes[HOTPLAN_GEMM_K]);
    for (std::int64_t at = 0; at < std::ssize(a_row); ++at) {
      a_row[at] = a.load(a.offset(row) + (at * a.stride(-1)));
    }
    std::vector<Expected> expected;
    for (const std::int64_t column : columns) {
      const std::int64_t b_start = b.offset(row.first(row.size() - 1)) + (column * b.stride(-1));
      Dot dot;
      for (std::int64_t at = 0; at < std::ssize(a_row); ++at) {
        const double product = a_row[at] * b.load(b_start + (at * b.stride(-2)));
        dot.sum += product;
        dot.magnitude += std::abs(product);
        dot.squares += product * product;
      }
      const double from_c =
          beta == 0.0 ? 0.0 : beta * c.load(c.offset(row) + (column * c.stride(-1)));
      const double from_bias = bias ? bias.load(column * bias.stride(0)) : 0.0;
      const double sum = (alpha * dot.sum) + from_c + from_bias;
      const double rounding =
          epsilon(type) * (std::abs(sum) + std::abs(from_c) + std::abs(from_bias));
      const std::int64_t activation = problem.options[HOTPLAN_GEMM_ACTIVATION];
      // A smooth activation is a little steeper than 1, and rounds once more.
      const double slope = activation > HOTPLAN_ACTIVATION_RELU ? 2.0 : 1.0;
      expected.push_back({activate(activation, sum),
                          (slope * ((std::abs(alpha) * dot_tolerance(problem, dot)) + rounding)) +
                              least_tolerance(type)});
    }
    return expected;
  }

  std::vector<std::string> conformance_cases() const override { return gemm_cases(); }
};

}  // namespace

const Reference& gemm_reference() {
  static const Reference& immortal = *new GemmReference;
  return immortal;
}

}  // namespace hotplan::impl
