#include <hotplan/ops/gemm.h>

#include <cmath>
#include <numbers>

#include "ops/gemm/gemm.hpp"

namespace hotplan::impl {
namespace {

double activate(std::int64_t activation, double x) {
  if (activation != HOTPLAN_ACTIVATION_NONE && std::isinf(x) && x < 0) return 0.0;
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

class GemmReference final : public ProductReference {
 public:
  GemmReference() : ProductReference(kGemmSlots) {}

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
      for (std::int64_t at = 0; alpha != 0.0 && at < std::ssize(a_row); ++at) {
        dot.add(a_row[at] * b.load(b_start + (at * b.stride(-2))));
      }
      const double from_c =
          beta == 0.0 ? 0.0 : beta * c.load(c.offset(row) + (column * c.stride(-1)));
      const double from_bias = bias ? bias.load(column * bias.stride(0)) : 0.0;
      const double sum = (alpha * dot.sum) + from_c + from_bias;
      const double summing =
          dot.tolerance(dtype(a.layout()), problem.options[HOTPLAN_GEMM_TF32] != 0);
      const double rounding =
          epsilon(type) * (std::abs(sum) + std::abs(from_c) + std::abs(from_bias));
      const std::int64_t activation = problem.options[HOTPLAN_GEMM_ACTIVATION];
      // A smooth activation is a little steeper than 1, and rounds once more.
      const double slope = activation > HOTPLAN_ACTIVATION_RELU ? 2.0 : 1.0;
      expected.push_back(
          {activate(activation, sum),
           (slope * ((std::abs(alpha) * summing) + rounding)) + least_tolerance(type)});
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
