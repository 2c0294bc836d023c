#include "ops/copy/copy.hpp"

#include <hotplan/ops/copy.h>

#include "ops/rules.hpp"

namespace hotplan::impl {
namespace {

constexpr int kX = HOTPLAN_COPY_X;
constexpr int kOut = HOTPLAN_COPY_OUT;

constexpr auto kSizes = std::to_array<SizeSpec>({{"size"},
                                                 {"size2", 1},
                                                 {"size3", 1},
                                                 {"size4", 1},
                                                 {"size5", 1},
                                                 {"size6", 1},
                                                 {"size7", 1},
                                                 {"size8", 1},
                                                 {"size9", 1},
                                                 {"size10", 1},
                                                 {"size11", 1},
                                                 {"size12", 1}});
constexpr auto kOperands = std::to_array<OperandSpec>(
    {{.name = "x", .may_be = HOTPLAN_SLOT(kOut)}, {.name = "out", .output = true}});
constexpr auto kScalars = std::to_array<ScalarSpec>({{"alpha", 1.0}});

constexpr Schema kSchema{.id = HOTPLAN_OP_COPY,
                         .name = "copy",
                         .profiler_range = "hotplan copy",
                         .sizes = kSizes,
                         .least_size_count = 1,
                         .operands = kOperands,
                         .main_output = kOut,
                         .options = {},
                         .tf32_option = kNoSlot,
                         .scalars = kScalars};

class Copy final : public Op {
 public:
  Copy() : Op(kSchema) {}

  void describe(const Tensors& tensors, Problem& problem) const override {
    problem.size_count = std::max(tensors[kOut]->rank(), 1);
    problem.sizes[0] = 1;
    std::ranges::copy(tensors[kOut]->sizes(), problem.sizes.begin());
    lay_out_all(tensors, problem);
  }

  Dims dims(const Problem& problem, int /*operand*/) const override {
    Dims dims;
    for (int slot = 0; slot < problem.size_count; ++slot) dims.push_back(slot);
    return dims;
  }

  void check(const Problem& problem) const override {
    require_floating_point(problem, kX);
    require_floating_point(problem, kOut);
  }

  // Providers fold the dimensions. Here that would make the rank depend on the sizes.
  void canonicalize(Problem& /*problem*/) const override {}
  void resolve_scalars(const Problem& /*problem*/, Scalars& /*scalars*/) const override {}

  double flops(const Problem& problem) const override {
    return static_cast<double>(element_count(problem.operands[kOut]));
  }

  const Reference& reference() const override { return copy_reference(); }
};

}  // namespace

const Op& copy_op() {
  static const Op& immortal = *new Copy;
  return immortal;
}

Step& add_copy(Lowering& lowering, const rates::Rates& device, const Placed& from,
               const Placed& to) {
  Step& step = lowering.add_step(copy_op());
  step.set(kX, from);
  step.set(kOut, to);
  step.finish(to.layout.rank);
  const double bytes =
      2.0 * static_cast<double>(element_count(to.layout)) * element_bytes(to.layout);
  // A CPU's temporaries are new memory in each call, and have to be faulted in.
  const double efficiency = device.gpu ? 0.85 : 0.4;
  lowering.seconds += device.launch_seconds + (bytes / (efficiency * device.bytes_per_second));
  return step;
}

}  // namespace hotplan::impl
