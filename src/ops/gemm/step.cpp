#include "ops/gemm/step.hpp"

#include <hotplan/ops/gemm.h>

#include <algorithm>

#include "ops/gemm/gemm.hpp"

namespace hotplan::impl {
namespace {

std::int64_t round_up(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step * step;
}

double bytes_of(const Layout& layout) {
  const double matrices = layout.strides[0] == 0 ? 1 : static_cast<double>(layout.sizes[0]);
  return matrices * static_cast<double>(layout.sizes[1] * layout.sizes[2]) * element_bytes(layout);
}

/// The share of their rate that tensor cores reach on rows of this alignment.
double share_at_alignment(int bytes) {
  if (bytes == kMaxAlignment) return 1;
  return bytes == 2 ? 0.13 : 0.25;
}

}  // namespace

bool is_blas_matrix(const Layout& layout) {
  const auto stored_along = [&](int inner, int outer) {
    return (layout.sizes[inner] == 1 || layout.strides[inner] == 1) &&
           (layout.sizes[outer] == 1 || layout.strides[outer] >= layout.sizes[inner]);
  };
  return layout.strides[0] >= 0 && (stored_along(1, 2) || stored_along(2, 1));
}

void pad_rows(Layout& layout, bool row_major) {
  const int inner = row_major ? 2 : 1;
  const int outer = 3 - inner;
  layout.strides[inner] = 1;
  layout.strides[outer] = round_up(layout.sizes[inner], kMaxAlignment / element_bytes(layout));
  if (layout.strides[0] != 0) layout.strides[0] = layout.strides[outer] * layout.sizes[outer];
}

double gemm_seconds(const rates::Rates& device, const GemmOperands& operands, bool tf32) {
  const Layout& a = operands.a.layout;
  const Layout& b = operands.b.layout;
  const Layout& out = operands.out.layout;
  const bool tensor_cores = device.gpu && (element_bytes(a) == 2 || tf32);
  const std::int64_t tile = device.gpu ? 64 : 8;
  const auto padded = [](std::int64_t size, std::int64_t step) {
    return static_cast<double>(round_up(size, step));
  };
  const auto products = static_cast<double>(out.sizes[0]);
  const double flops = 2 * products * padded(out.sizes[1], tile) * padded(out.sizes[2], tile) *
                       padded(a.sizes[2], tensor_cores ? 64 : 8);
  const double share =
      tensor_cores ? share_at_alignment(std::min(
                         {sdk::row_alignment(a), sdk::row_alignment(b), sdk::row_alignment(out)}))
                   : 1;
  const double arithmetic = flops / (share * device.flops(a.dtype, tf32));
  const double memory = (bytes_of(a) + bytes_of(b) + bytes_of(out)) /
                        (std::max(share, 0.5) * device.bytes_per_second);
  // A CPU's BLAS packs its operands and then multiplies, one product at a time.
  if (!device.gpu) return (products * device.launch_seconds) + arithmetic + memory;
  return device.launch_seconds + rates::overlapped(arithmetic, memory);
}

Step& add_gemm(Lowering& lowering, const rates::Rates& device, const Problem& whole,
               const GemmOperands& operands, bool adds_to_out) {
  Step& step = lowering.add_step(gemm_op());
  step.set(HOTPLAN_GEMM_A, operands.a);
  step.set(HOTPLAN_GEMM_B, operands.b);
  step.set(HOTPLAN_GEMM_OUT, operands.out);
  if (adds_to_out) {
    step.set(HOTPLAN_GEMM_C, operands.out);
    step.problem.operands[HOTPLAN_GEMM_C].alias = HOTPLAN_GEMM_OUT;
  }
  for (const int scalar : {HOTPLAN_GEMM_ALPHA, HOTPLAN_GEMM_BETA}) {
    step.pass_scalar(scalar, whole, scalar);
  }
  const std::int64_t tf32 = whole.options[whole.schema->tf32_option];
  step.problem.options[HOTPLAN_GEMM_TF32] = tf32;
  lowering.seconds += gemm_seconds(device, operands, tf32 != 0);
  return step;
}

}  // namespace hotplan::impl
