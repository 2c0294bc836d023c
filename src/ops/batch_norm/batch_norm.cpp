#include "ops/batch_norm/batch_norm.hpp"

#include "ops/folding.hpp"
#include "ops/rules.hpp"

namespace hotplan::impl {
namespace {

constexpr int kX = HOTPLAN_BATCH_NORM_X;
constexpr int kOut = HOTPLAN_BATCH_NORM_OUT;
constexpr int kChannels = HOTPLAN_BATCH_NORM_CHANNELS;
constexpr int kSpatial = HOTPLAN_BATCH_NORM_SPATIAL;
constexpr int kTraining = HOTPLAN_BATCH_NORM_TRAINING;
constexpr std::array kImages{kX, kOut};
constexpr std::array<int, 4> kByChannel{HOTPLAN_BATCH_NORM_RUNNING_MEAN,
                                        HOTPLAN_BATCH_NORM_RUNNING_VAR, HOTPLAN_BATCH_NORM_WEIGHT,
                                        HOTPLAN_BATCH_NORM_BIAS};

constexpr auto kSizes = std::to_array<SizeSpec>({{"batch", 1},
                                                 {.name = "channels", .roundable = false},
                                                 {"spatial", 1},
                                                 {"spatial2", 1},
                                                 {"spatial3", 1},
                                                 {"spatial4", 1},
                                                 {"spatial5", 1},
                                                 {"spatial6", 1},
                                                 {"spatial7", 1},
                                                 {"spatial8", 1},
                                                 {"spatial9", 1},
                                                 {"spatial10", 1}});
constexpr auto kOperands = std::to_array<OperandSpec>({
    {.name = "x", .may_be = HOTPLAN_SLOT(kOut)},
    {.name = "running_mean", .updated_if = kTraining},
    {.name = "running_var", .updated_if = kTraining, .non_negative = true},
    {.name = "weight", .optional = true},
    {.name = "bias", .optional = true},
    {.name = "out", .output = true},
});
constexpr auto kOptions = std::to_array<OptionSpec>({{"training", kSwitch}});
constexpr auto kScalars = std::to_array<ScalarSpec>({{"epsilon", 1e-5}, {"momentum", 0.1}});

constexpr FirstRelease kFirstRelease{
    .types = {FirstRelease::kUpToF32, FirstRelease::kUpToF32, FirstRelease::kUpToF32,
              FirstRelease::kUpToF32, FirstRelease::kUpToF32, FirstRelease::kUpToF32},
    .largest_values = {1},
    .scalar_count = 2};

constexpr Schema kSchema{
    .id = HOTPLAN_OP_BATCH_NORM,
    .name = "batch_norm",
    .profiler_range = "hotplan batch_norm",
    .summary = "Batch norm, with the channels in dimension 1",
    .parameters = "x, running_mean, running_var, weight, bias, *, training, momentum, epsilon, out",
    .sizes = kSizes,
    .least_size_count = kSpatial + 1,
    .operands = kOperands,
    .main_output = kOut,
    .options = kOptions,
    .scalars = kScalars,
    .first_release = kFirstRelease};

class BatchNorm final : public Op {
 public:
  BatchNorm() : Op(kSchema) {}

  void describe(const Tensors& tensors, Problem& problem) const override {
    const std::span<const std::int64_t> sizes = tensors[kX]->sizes();
    if (sizes.size() < 2) {
      reject(kSchema.name, "x needs the dimensions [batch, channels, ...], but has sizes {}",
             bracketed(sizes));
    }
    require_same_sizes(tensors, problem, kOut, kX);
    for (const int slot : kByChannel) {
      require_length(tensors, problem, slot, sizes[kChannels], "x's dimension 1");
    }
    problem.size_count = static_cast<int>(sizes.size());
    std::ranges::copy(sizes, problem.sizes.begin());
    lay_out_all(tensors, problem);
    if (problem.size_count > kSpatial) return;
    problem.sizes[problem.size_count++] = 1;
    for (const int slot : kImages) {
      Layout& layout = problem.operands[slot];
      layout.sizes[layout.rank] = 1;
      layout.strides[layout.rank++] = 0;
    }
  }

  Tensor infer(const Tensors& tensors, const Options& /*options*/, int /*output*/) const override {
    return dense_like(*tensors[kX]);
  }

  Dims dims(const Problem& problem, int operand) const override {
    if (operand != kX && operand != kOut) return {kChannels};
    Dims dims;
    for (int slot = 0; slot < problem.size_count; ++slot) dims.push_back(slot);
    return dims;
  }

  void check(const Problem& problem) const override {
    require_up_to_f32(problem, kX);
    require_same_dtype(problem, kOut, kX);
    for (const int slot : kByChannel) require_same_dtype_or_f32(problem, slot, kX);
    if (problem.options[kTraining] != 0 && !problem.empty() &&
        element_count(problem.operands[kX]) == problem.sizes[kChannels]) {
      reject(kSchema.name, "training needs 2 values or more for each channel, but x has 1");
    }
  }

  void canonicalize(Problem& problem) const override {
    fold_dimensions(problem, kSpatial, kSpatial, kImages);
  }

  void resolve_scalars(const Problem& problem, Scalars& scalars) const override {
    require_between(problem, scalars, HOTPLAN_BATCH_NORM_EPSILON, 0,
                    std::numeric_limits<float>::max());
    require_between(problem, scalars, HOTPLAN_BATCH_NORM_MOMENTUM, 0, 1);
  }

  double flops(const Problem& problem) const override {
    return (problem.options[kTraining] != 0 ? 7.0 : 3.0) *
           static_cast<double>(element_count(problem.operands[kOut]));
  }

  const Reference& reference() const override { return batch_norm_reference(); }
};

[[gnu::constructor]] void register_batch_norm() { register_op(*new BatchNorm); }

}  // namespace

}  // namespace hotplan::impl
