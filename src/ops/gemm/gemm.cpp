#include "ops/gemm/gemm.hpp"

#include <hotplan/ops/gemm.h>

#include "ops/folding.hpp"
#include "ops/rules.hpp"

namespace hotplan::impl {
namespace {

constexpr int kA = HOTPLAN_GEMM_A;
constexpr int kB = HOTPLAN_GEMM_B;
constexpr int kC = HOTPLAN_GEMM_C;
constexpr int kBias = HOTPLAN_GEMM_BIAS;
constexpr int kOut = HOTPLAN_GEMM_OUT;
constexpr int kM = HOTPLAN_GEMM_M;
constexpr int kN = HOTPLAN_GEMM_N;
constexpr int kK = HOTPLAN_GEMM_K;
constexpr int kBatch = HOTPLAN_GEMM_BATCH;
constexpr std::array kMatrices{kA, kB, kC, kOut};

constexpr auto kSizes = std::to_array<SizeSpec>({{"m"},
                                                 {"n"},
                                                 {"k"},
                                                 {"batch", 1},
                                                 {"batch2", 1},
                                                 {"batch3", 1},
                                                 {"batch4", 1},
                                                 {"batch5", 1},
                                                 {"batch6", 1},
                                                 {"batch7", 1},
                                                 {"batch8", 1},
                                                 {"batch9", 1},
                                                 {"batch10", 1}});
constexpr auto kOperands = std::to_array<OperandSpec>({
    {.name = "a"},
    {.name = "b"},
    {.name = "c", .optional = true, .may_be = HOTPLAN_SLOT(kOut), .dtype_like = kOut},
    {.name = "bias", .optional = true, .dtype_like = kOut},
    {.name = "out", .output = true},
});
constexpr auto kActivations =
    std::to_array<std::string_view>({"none", "relu", "gelu_tanh", "gelu", "silu"});
constexpr auto kOptions =
    std::to_array<OptionSpec>({{"activation", kActivations}, {kTf32Option, kSwitch}});
constexpr auto kScalars = std::to_array<ScalarSpec>({{"alpha", 1.0}, {"beta", 0.0}});

constexpr FirstRelease kFirstRelease{
    .types = {FirstRelease::kUpToF64, FirstRelease::kUpToF64, FirstRelease::kUpToF64,
              FirstRelease::kUpToF64, FirstRelease::kUpToF64},
    .largest_values = {HOTPLAN_ACTIVATION_SILU, 1},
    .scalar_count = 2};

constexpr Schema kSchema{.id = HOTPLAN_OP_GEMM,
                         .name = "gemm",
                         .profiler_range = "hotplan gemm",
                         .summary = "activation(alpha * a @ b + beta * c + bias)",
                         .parameters = "a, b, *, c, bias, activation, alpha, beta, out",
                         .sizes = kSizes,
                         .least_size_count = kBatch + 1,
                         .operands = kOperands,
                         .main_output = kOut,
                         .options = kOptions,
                         .tf32_option = HOTPLAN_GEMM_TF32,
                         .scalars = kScalars,
                         .first_release = kFirstRelease};

int batch_rank(const Problem& problem) { return problem.size_count - kBatch; }

struct MatrixShape {
  std::int64_t rows;
  std::int64_t columns;
};

MatrixShape shape_of(const Tensors& tensors, int slot) {
  const std::span<const std::int64_t> sizes = tensors[slot]->sizes();
  if (sizes.size() < 2) {
    reject(kSchema.name, "{} needs 2 dimensions or more, but has sizes {}", kOperands[slot].name,
           bracketed(sizes));
  }
  return {sizes[sizes.size() - 2], sizes.back()};
}

void lay_out(const Tensors& tensors, int slot, MatrixShape shape, Problem& problem) {
  Layout& layout = problem.operands[slot];
  const int batches = batch_rank(problem);
  layout.rank = batches + 2;
  for (int dim = 0; dim < batches; ++dim) layout.sizes[dim] = problem.sizes[kBatch + dim];
  layout.sizes[batches] = shape.rows;
  layout.sizes[batches + 1] = shape.columns;
  if (!broadcast_into(*tensors[slot], layout)) {
    reject(kSchema.name, "{} has sizes {}, which do not broadcast to {} (out has {})",
           kOperands[slot].name, bracketed(tensors[slot]->sizes()), bracketed(sizes(layout)),
           bracketed(tensors[kOut]->sizes()));
  }
}

/// With b shared, a batch of short matrices is one tall one, which is far quicker.
void fold_last_batch_into_rows(Problem& problem) {
  constexpr std::array kWithRows{kA, kC, kOut};
  const int last = batch_rank(problem) - 1;
  Layout& b = problem.operands[kB];
  if (b.strides[last] != 0 || !try_merge(problem, last, kWithRows)) return;
  b.sizes[last] = 1;
  if (last > 0) remove_dimension(problem, last, kMatrices);
}

void fold_batches(Problem& problem) {
  fold_dimensions(problem, 0, kBatch, kMatrices);
  fold_last_batch_into_rows(problem);
  const Layout& out = problem.operands[kOut];
  std::copy_n(out.sizes, batch_rank(problem), &problem.sizes[kBatch]);
  problem.sizes[kM] = out.sizes[batch_rank(problem)];
}

class Gemm final : public Op {
 public:
  Gemm() : Op(kSchema) {}

  void describe(const Tensors& tensors, Problem& problem) const override {
    const MatrixShape a = shape_of(tensors, kA);
    const MatrixShape b = shape_of(tensors, kB);
    const MatrixShape out = shape_of(tensors, kOut);
    if (a.columns != b.rows) {
      reject(kSchema.name, "a has {} columns but b has {} rows", a.columns, b.rows);
    }
    if (out.rows != a.rows || out.columns != b.columns) {
      reject(kSchema.name, "a @ b is {} x {} but out is {} x {}", a.rows, b.columns, out.rows,
             out.columns);
    }
    const int batches = tensors[kOut]->rank() - 2;
    problem.size_count = kBatch + std::max(batches, 1);
    problem.sizes[kM] = a.rows;
    problem.sizes[kN] = b.columns;
    problem.sizes[kK] = a.columns;
    problem.sizes[kBatch] = 1;
    std::copy_n(tensors[kOut]->sizes().begin(), batches, &problem.sizes[kBatch]);
    lay_out(tensors, kA, a, problem);
    lay_out(tensors, kB, b, problem);
    lay_out(tensors, kOut, out, problem);
    if (tensors[kC] != nullptr) lay_out(tensors, kC, out, problem);
    if (const Tensor* bias = tensors[kBias]) {
      Layout& layout = problem.operands[kBias];
      layout.rank = 1;
      layout.sizes[0] = out.columns;
      if (bias->rank() == 0 || bias->sizes().back() != out.columns ||
          !broadcast_into(*bias, layout)) {
        reject(kSchema.name, "bias has sizes {} but out has {} columns", bracketed(bias->sizes()),
               out.columns);
      }
    }
  }

  Tensor infer(const Tensors& tensors, const Options& /*options*/, int /*output*/) const override {
    const auto rank = static_cast<std::size_t>(std::max(tensors[kA]->rank(), tensors[kB]->rank()));
    const std::int64_t rows = shape_of(tensors, kA).rows;
    const std::int64_t columns = shape_of(tensors, kB).columns;
    std::array<std::int64_t, kMaxRank> sizes;
    sizes.fill(1);
    for (const int input : {kB, kA}) {
      const std::span<const std::int64_t> own = tensors[input]->sizes();
      for (std::size_t dim = 0; dim < own.size(); ++dim) {
        if (own[dim] != 1) sizes[rank - own.size() + dim] = own[dim];
      }
    }
    sizes[rank - 2] = rows;
    sizes[rank - 1] = columns;
    return {nullptr, tensors[kA]->dtype(), Extents(sizes.data(), rank)};
  }

  Dims dims(const Problem& problem, int operand) const override {
    if (operand == kBias) return {kN};
    Dims dims;
    for (int slot = kBatch; slot < problem.size_count; ++slot) dims.push_back(slot);
    dims.push_back(operand == kB ? kK : kM);
    dims.push_back(operand == kA ? kK : kN);
    return dims;
  }

  void check(const Problem& problem) const override {
    kGemmSlots.check_types(problem);
    require_same_dtype(problem, kBias, kOut);
  }

  void canonicalize(Problem& problem) const override {
    if (dtype(problem.operands[kA]) != DType::f32) problem.options[HOTPLAN_GEMM_TF32] = 0;
    if (batch_rank(problem) > 1 || problem.sizes[kBatch] > 1) fold_batches(problem);
  }

  void resolve_scalars(const Problem& problem, Scalars& scalars) const override {
    kGemmSlots.check_beta(problem, scalars);
  }

  double flops(const Problem& problem) const override {
    return 2.0 * static_cast<double>(element_count(problem.operands[kOut])) *
           static_cast<double>(problem.sizes[kK]);
  }

  const Reference& reference() const override { return gemm_reference(); }
  const Lowerings* lowerings() const override { return &gemm_lowerings(); }
};

[[gnu::constructor]] void register_gemm() { register_op(*new Gemm); }

}  // namespace

}  // namespace hotplan::impl
