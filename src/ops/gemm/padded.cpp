// Copies the operands that a GPU's GEMM is slow on, or does not take, to aligned rows.
#include <hotplan/ops/copy.h>
#include <hotplan/ops/gemm.h>

#include <utility>

#include "ops/copy/copy.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/gemm/step.hpp"

namespace hotplan::impl {
namespace {

constexpr int kA = HOTPLAN_GEMM_A;
constexpr int kB = HOTPLAN_GEMM_B;
constexpr int kC = HOTPLAN_GEMM_C;
constexpr int kBias = HOTPLAN_GEMM_BIAS;
constexpr int kOut = HOTPLAN_GEMM_OUT;
constexpr std::array kMatrices{kA, kB, kOut};

/// Of the general path, which is all there is for a layout that the vendor does not take.
constexpr double kGeneralFlops = 1e13;

bool needs_copy(const Problem& problem, int slot) {
  const Layout& layout = problem.operands[slot];
  const bool tensor_cores =
      element_bytes(problem.operands[kA]) == 2 || problem.options[HOTPLAN_GEMM_TF32] != 0;
  return !is_blas_matrix(layout) || (tensor_cores && sdk::row_alignment(layout) < kMaxAlignment);
}

/// In the order that makes the copy cheap.
Placed aligned_like(const Layout& layout, Lowering& lowering) {
  Layout aligned = layout;
  pad_rows(aligned,
           layout.sizes[1] == 1 ||
               (layout.sizes[2] > 1 && std::abs(layout.strides[2]) <= std::abs(layout.strides[1])));
  static_cast<void>(normalize(aligned));
  return lowering.add_temporary(aligned);
}

Placed columns_of(Placed matrix, std::int64_t first, std::int64_t count) {
  const int last = matrix.layout.rank - 1;
  matrix.place.bytes += first * matrix.layout.strides[last] * element_bytes(matrix.layout);
  matrix.layout.sizes[last] = count;
  return matrix;
}

class Padded final : public Lowerings {
 public:
  std::span<const std::int32_t> step_ops() const override {
    static constexpr std::array<std::int32_t, 2> kOps{HOTPLAN_OP_GEMM, HOTPLAN_OP_COPY};
    return kOps;
  }

  std::span<const std::string_view> names() const override {
    static constexpr std::array<std::string_view, 2> kNames{"padded", "padded_split"};
    return kNames;
  }

  const char* objection(const Problem& problem, const rates::Rates& device) const override {
    if (!device.gpu) return "a CPU gains nothing from padded rows";
    if (problem.operands[kOut].rank != 3) return "the batch dimensions do not fold into one";
    if (problem.sizes[HOTPLAN_GEMM_K] == 0) return "k is 0";
    const auto needed = [&](int slot) { return needs_copy(problem, slot); };
    return std::ranges::any_of(kMatrices, needed) ? nullptr : "no operand needs padding";
  }

  const char* lower(int which, const Problem& problem, const rates::Rates& device,
                    Lowering& lowering) const override {
    const GemmOperands given{placed_operand(problem, kA), placed_operand(problem, kB),
                             placed_operand(problem, kOut)};
    const auto input = [&](int slot) {
      const Placed operand = placed_operand(problem, slot);
      if (!needs_copy(problem, slot)) return operand;
      Placed aligned = aligned_like(operand.layout, lowering);
      Placed from = operand;
      Placed to = aligned;
      if (operand.layout.strides[0] == 0) from.layout.sizes[0] = to.layout.sizes[0] = 1;
      add_copy(lowering, device, from, to);
      return aligned;
    };
    const bool copies_out = needs_copy(problem, kOut);
    const GemmOperands used{input(kA), input(kB),
                            copies_out ? aligned_like(given.out.layout, lowering) : given.out};
    if (problem.has(kC) && (copies_out || problem.operands[kC].alias != kOut)) {
      add_copy(lowering, device, placed_operand(problem, kC), used.out).skipped_if_zero =
          HOTPLAN_GEMM_BETA;
    }
    const auto multiply = [&](std::int64_t first, std::int64_t count) {
      Step& step =
          add_gemm(lowering, device, problem,
                   {used.a, columns_of(used.b, first, count), columns_of(used.out, first, count)},
                   problem.has(kC));
      if (problem.has(kBias))
        step.set(kBias, columns_of(placed_operand(problem, kBias), first, count));
      step.problem.options[HOTPLAN_GEMM_ACTIVATION] = problem.options[HOTPLAN_GEMM_ACTIVATION];
      step.finish(kGemmStepSizes);
    };
    const std::int64_t n = problem.sizes[HOTPLAN_GEMM_N];
    const std::int64_t whole = which == 1 ? n / 8 * 8 : n;
    if (which == 1 && (whole == n || whole == 0)) return "n has no tail";
    multiply(0, whole);
    if (whole < n) multiply(whole, n - whole);
    if (copies_out) add_copy(lowering, device, used.out, given.out);
    return grade(problem, device, given, lowering);
  }

 private:
  /// The vendor's candidates state no estimate, so the grade says which goes first.
  static const char* grade(const Problem& problem, const rates::Rates& device,
                           const GemmOperands& given, Lowering& lowering) {
    const double padded = std::exchange(lowering.seconds, 0);
    const auto taken = [&](int slot) { return is_blas_matrix(problem.operands[slot]); };
    if (!std::ranges::all_of(kMatrices, taken)) {
      const double general = device.launch_seconds + (problem.op->flops(problem) / kGeneralFlops);
      return padded < general ? nullptr : "the general path is as fast at this size";
    }
    const double plain = gemm_seconds(device, given, problem.options[HOTPLAN_GEMM_TF32] != 0);
    if (padded > 0.9 * plain) lowering.grade = Grade::adequate;
    return nullptr;
  }
};

}  // namespace

const Lowerings& gemm_lowerings() {
  static const Lowerings& immortal = *new Padded;
  return immortal;
}

}  // namespace hotplan::impl
