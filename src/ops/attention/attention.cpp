#include "ops/attention/attention.hpp"

#include <cmath>

#include "ops/rules.hpp"

namespace hotplan::impl::attention {
namespace {

constexpr auto kSizes = std::to_array<SizeSpec>({
    {.name = "batch", .default_value = 1},
    {.name = "heads", .default_value = 1, .roundable = false},
    {.name = "kv_heads", .default_like = kHeads, .roundable = false},
    {.name = "v_heads", .default_like = kKHeads, .roundable = false},
    {.name = "s_q"},
    {.name = "s_kv"},
    {.name = "d_qk", .roundable = false},
    {.name = "d_v", .default_like = kDepth, .roundable = false},
});
constexpr auto kOperands = std::to_array<OperandSpec>({
    {.name = "q"},
    {.name = "k"},
    {.name = "v"},
    {.name = "mask", .optional = true},
    {.name = "kv_lengths", .optional = true, .default_dtype = DType::i32},
    {.name = "out", .output = true},
});
constexpr auto kAlignments = std::to_array<std::string_view>({"none", "top_left", "bottom_right"});
constexpr auto kOptions =
    std::to_array<OptionSpec>({{"causal", kAlignments},
                               {"window"},
                               {.name = kTf32Option, .values = kSwitch, .ignorable = true}});
constexpr auto kScalars = std::to_array<ScalarSpec>({{"scale", detail::kUnsetScalar}});

constexpr FirstRelease kFirstRelease{
    .types = {FirstRelease::kUpToF32, FirstRelease::kUpToF32, FirstRelease::kUpToF32,
              FirstRelease::kUpToF32 | HOTPLAN_TYPE(HOTPLAN_DTYPE_BOOL),
              HOTPLAN_TYPE(HOTPLAN_DTYPE_I32), FirstRelease::kUpToF32},
    .largest_values = {HOTPLAN_CAUSAL_BOTTOM_RIGHT, FirstRelease::kAnyNumber},
    .scalar_count = 1};

constexpr Schema kSchema{
    .id = HOTPLAN_OP_ATTENTION,
    .name = "attention",
    .profiler_range = "hotplan attention",
    .summary = "softmax(scale * q k^T + mask) v, over [batch, heads, length, dim]",
    .parameters = "q, k, v, *, scale, causal, window, mask, kv_lengths, out",
    .sizes = kSizes,
    .least_size_count = kSizes.size(),
    .operands = kOperands,
    .main_output = kOut,
    .options = kOptions,
    .tf32_option = HOTPLAN_ATTENTION_TF32,
    .scalars = kScalars,
    .first_release = kFirstRelease};

Dims dims_of(int operand) {
  switch (operand) {
    case kQ:
      return {kBatch, kHeads, kQueries, kDepth};
    case kK:
      return {kBatch, kKHeads, kKeys, kDepth};
    case kV:
      return {kBatch, kVHeads, kKeys, kValueDepth};
    case kMask:
      return {kBatch, kHeads, kQueries, kKeys};
    case kLengths:
      return {kBatch};
    default:
      return {kBatch, kHeads, kQueries, kValueDepth};
  }
}

std::span<const std::int64_t> four_sizes(const Tensors& tensors, int slot) {
  const std::span<const std::int64_t> sizes = tensors[slot]->sizes();
  if (sizes.size() != 4) {
    reject(kSchema.name, "{} needs the 4 dimensions [batch, heads, length, dim], but has sizes {}",
           kOperands[slot].name, bracketed(sizes));
  }
  return sizes;
}

std::array<std::int64_t, 4> result_sizes(const Tensors& tensors) {
  const auto q = four_sizes(tensors, kQ);
  return {q[0], q[1], q[2], four_sizes(tensors, kV)[3]};
}

void require_grouping(const Problem& problem, int size, std::string_view operand) {
  const std::int64_t heads = problem.sizes[kHeads];
  const std::int64_t shared = problem.sizes[size];
  if (shared == 0 ? heads != 0 : heads % shared != 0) {
    reject(kSchema.name, "{} has {} heads, which do not divide q's {}", operand, shared, heads);
  }
}

/// The scores below the diagonal that starts `offset` keys to the right of the first query.
double pairs_up_to(double queries, double keys, double offset) {
  const auto triangle = [](double side) { return side > 0 ? side * (side + 1) / 2 : 0.0; };
  return triangle(queries + offset) - triangle(offset) - triangle(queries + offset - keys) +
         triangle(offset - keys);
}

class Attention final : public Op {
 public:
  Attention() : Op(kSchema) {}

  void describe(const Tensors& tensors, Problem& problem) const override {
    const auto q = four_sizes(tensors, kQ);
    const auto k = four_sizes(tensors, kK);
    const auto v = four_sizes(tensors, kV);
    if (k[3] != q[3]) reject(kSchema.name, "q has a head size of {} but k of {}", q[3], k[3]);
    if (v[2] != k[2]) reject(kSchema.name, "k has {} keys but v has {} values", k[2], v[2]);
    const std::array result = result_sizes(tensors);
    if (!std::ranges::equal(four_sizes(tensors, kOut), result)) {
      reject(kSchema.name, "the result has sizes {} but out has {}", bracketed(result),
             bracketed(tensors[kOut]->sizes()));
    }
    problem.size_count = kSizes.size();
    std::ranges::copy(std::array{q[0], q[1], k[1], v[1], q[2], k[2], q[3], v[3]},
                      problem.sizes.begin());
    lay_out_all(tensors, problem);
  }

  Tensor infer(const Tensors& tensors, const Options& /*options*/, int /*output*/) const override {
    return {nullptr, tensors[kQ]->dtype(), result_sizes(tensors)};
  }

  Dims dims(const Problem& /*problem*/, int operand) const override { return dims_of(operand); }

  void check(const Problem& problem) const override {
    const DType type = dtype(problem.operands[kQ]);
    require_up_to_f32(problem, kQ);
    for (const int slot : {kK, kV, kOut}) require_same_dtype(problem, slot, kQ);
    if (const DType mask = dtype(problem.operands[kMask]);
        problem.has(kMask) && mask != DType::boolean && mask != DType::f32 && mask != type) {
      reject(kSchema.name, "mask is {}, not bool, f32 or q's {}", to_string(mask), to_string(type));
    }
    if (const DType lengths = dtype(problem.operands[kLengths]);
        problem.has(kLengths) && lengths != DType::i32) {
      reject(kSchema.name, "kv_lengths is {}, not i32", to_string(lengths));
    }
    require_grouping(problem, kKHeads, "k");
    require_grouping(problem, kVHeads, "v");
    if (problem.sizes[kDepth] == 0) reject(kSchema.name, "q and k have a head size of 0");
    if (const std::int64_t window = problem.options[HOTPLAN_ATTENTION_WINDOW];
        window != 0 && problem.options[HOTPLAN_ATTENTION_CAUSAL] == HOTPLAN_CAUSAL_NONE) {
      reject(kSchema.name, "window is {} but causal is not set", window);
    }
  }

  void canonicalize(Problem& problem) const override {
    // No length comes near this, and providers can then add the two without overflow.
    std::int64_t& window = problem.options[HOTPLAN_ATTENTION_WINDOW];
    if (window >= kMaxSpan) window = 0;
    if (dtype(problem.operands[kQ]) != DType::f32) problem.options[HOTPLAN_ATTENTION_TF32] = 0;
  }

  void resolve_scalars(const Problem& problem, Scalars& scalars) const override {
    double& scale = scalars[HOTPLAN_ATTENTION_SCALE];
    if (is_unset(scale)) scale = 1 / std::sqrt(static_cast<double>(problem.sizes[kDepth]));
    if (!std::isfinite(static_cast<float>(scale))) {
      reject(kSchema.name, "scale is {}, which is not finite in f32", scale);
    }
  }

  double flops(const Problem& problem) const override {
    const auto size = [&](int slot) { return static_cast<double>(problem.sizes[slot]); };
    const std::int64_t causal = problem.options[HOTPLAN_ATTENTION_CAUSAL];
    const auto window = static_cast<double>(problem.options[HOTPLAN_ATTENTION_WINDOW]);
    double pairs = size(kQueries) * size(kKeys);
    if (causal != HOTPLAN_CAUSAL_NONE) {
      const double offset = causal == HOTPLAN_CAUSAL_TOP_LEFT ? 0 : size(kKeys) - size(kQueries);
      pairs = pairs_up_to(size(kQueries), size(kKeys), offset);
      if (window != 0) pairs -= pairs_up_to(size(kQueries), size(kKeys), offset - window);
    }
    return 2 * size(kBatch) * size(kHeads) * pairs * (size(kDepth) + size(kValueDepth));
  }

  const Reference& reference() const override { return attention_reference(); }
};

[[gnu::constructor]] void register_attention() { register_op(*new Attention); }

}  // namespace
}  // namespace hotplan::impl::attention
