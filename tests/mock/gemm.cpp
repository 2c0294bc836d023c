#include <hotplan/ops/gemm.h>

#include "mock/activation.hpp"
#include "mock/operation.hpp"

namespace hotplan::mock {
namespace {

/// One matrix of an operand's batch; null if the operand is absent.
struct Matrix {
  Matrix(const Arguments& arguments, int slot, std::int64_t batch) {
    const hotplan_layout& layout = arguments.problem.operands[slot];
    if (layout.dtype == HOTPLAN_DTYPE_NONE) return;
    origin = static_cast<float*>(arguments.buffers[slot]);
    column_stride = layout.strides[layout.rank - 1];
    if (layout.rank > 1) row_stride = layout.strides[layout.rank - 2];
    for (int dim = layout.rank - 3; dim >= 0; --dim) {
      origin += batch % layout.sizes[dim] * layout.strides[dim];
      batch /= layout.sizes[dim];
    }
  }

  float& at(std::int64_t row, std::int64_t column) const {
    return origin[row * row_stride + column * column_stride];
  }

  float* origin = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

void multiply(const Arguments& arguments, const Candidate& candidate, std::int64_t batch) {
  const Matrix a(arguments, HOTPLAN_GEMM_A, batch);
  const Matrix b(arguments, HOTPLAN_GEMM_B, batch);
  const Matrix c(arguments, HOTPLAN_GEMM_C, batch);
  const Matrix bias(arguments, HOTPLAN_GEMM_BIAS, batch);
  const Matrix out(arguments, HOTPLAN_GEMM_OUT, batch);
  const std::int64_t m = arguments.problem.sizes[HOTPLAN_GEMM_M];
  const std::int64_t n = arguments.problem.sizes[HOTPLAN_GEMM_N];
  const std::int64_t k = arguments.problem.sizes[HOTPLAN_GEMM_K];
  const double beta = arguments.scalars[HOTPLAN_GEMM_BETA];
  const bool reads_c =
      c.origin != nullptr && (beta != 0 || candidate.flaw == Flaw::reads_unused_input);

  const std::int64_t elements = m * n - (candidate.flaw == Flaw::element_unwritten ? 1 : 0);
  for (std::int64_t element = 0; element < elements; ++element) {
    const std::int64_t row = element / n;
    const std::int64_t column = element % n;
    float sum = 0;
    for (std::int64_t step = 0; step < k; ++step) {
      const std::int64_t inner = candidate.sums_backwards ? k - 1 - step : step;
      sum += a.at(row, inner) * b.at(inner, column);
    }
    const double alpha = arguments.scalars[HOTPLAN_GEMM_ALPHA];
    double value = alpha == 0 ? 0 : alpha * sum;
    if (reads_c) value += beta * c.at(row, column);
    if (bias.origin != nullptr) value += bias.at(0, column);
    out.at(row, column) =
        static_cast<float>(activate(arguments.problem.options[HOTPLAN_GEMM_ACTIVATION], value));
  }
  if (candidate.flaw == Flaw::wrong_value) out.at(m / 2, n / 2) += 0.01F;
  if (candidate.flaw == Flaw::writes_past_output) out.at(m - 1, n) = 0;
}

}  // namespace

void compute_gemm(const Arguments& arguments, const Candidate& candidate) {
  const Problem& problem = arguments.problem;
  if (problem.operands[HOTPLAN_GEMM_A].dtype != HOTPLAN_DTYPE_F32) return;
  std::int64_t batches = 1;
  for (std::size_t slot = HOTPLAN_GEMM_BATCH; slot < problem.sizes.size(); ++slot) {
    batches *= problem.sizes[slot];
  }
  for (std::int64_t batch = 0; batch < batches; ++batch) multiply(arguments, candidate, batch);
}

}  // namespace hotplan::mock
