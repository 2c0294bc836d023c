// All that the library needs to have an op. No other file of it names this one.
#include "core/lowering.hpp"
#include "new_op/slots.hpp"
#include "ops/rules.hpp"

namespace hotplan::test::scan {
namespace {

using namespace impl;  // NOLINT(google-build-using-namespace): an op is part of the library.

constexpr OperandSpec term(std::string_view name) { return {.name = name, .optional = true}; }

constexpr auto kSizes = std::to_array<SizeSpec>({{"n"}});
constexpr auto kDerivedSizes = std::to_array<DerivedSize>({{.of = 0, .plus = 1}});
constexpr auto kOperands = std::to_array<OperandSpec>(
    {{.name = "x", .may_be = HOTPLAN_SLOT(kOut) | HOTPLAN_SLOT(kUncapped)},
     term("x2"),
     {.name = "out", .output = true},
     {.name = "offsets", .output = true, .default_dtype = DType::f64},
     term("x3"),
     term("x4"),
     term("x5"),
     term("x6"),
     term("x7"),
     term("x8"),
     term("x9"),
     term("x10"),
     term("x11"),
     term("x12"),
     term("x13"),
     {.name = "uncapped", .optional = true, .output = true}});
constexpr auto kModes = std::to_array<std::string_view>({"plain", "negated", "absolute"});
constexpr auto kOptions = std::to_array<OptionSpec>(
    {{"mode", kModes}, {.name = "hint", .ignorable = true}, {"capped", kSwitch}});
constexpr auto kScalars = std::to_array<ScalarSpec>({{"cap", 0, kCapped}});

constexpr std::uint32_t kF32 = HOTPLAN_TYPE(HOTPLAN_DTYPE_F32);
constexpr Schema kSchema{
    .id = kOp,
    .name = "scan",
    .profiler_range = "hotplan scan",
    .summary = "A capped sum, and its running total",
    .parameters =
        "x, x2, *, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, mode, hint, cap, uncapped, out, "
        "offsets",
    .sizes = kSizes,
    .least_size_count = 1,
    .derived_sizes = kDerivedSizes,
    .operands = kOperands,
    .main_output = kOut,
    .options = kOptions,
    .scalars = kScalars,
    .first_release = {.types = {kF32, kF32, kF32, HOTPLAN_TYPE(HOTPLAN_DTYPE_F64)},
                      .largest_values = {kNegated}}};

constexpr auto kUngatedCap = std::to_array<ScalarSpec>({{"cap", 0}});
constexpr std::array<OperandSpec, kMaxOperands + 1> kTooMany{};
constexpr std::string_view fault_after(void (*change)(Schema&)) {
  Schema schema = kSchema;
  change(schema);
  return fault_in(schema);
}
static_assert(fault_after([](Schema& schema) { schema.operands = kTooMany; }) ==
              "it has too many operands");
static_assert(fault_after([](Schema& schema) {
                schema.scalars = kUngatedCap;
              }).starts_with("a new scalar"));
static_assert(fault_after([](Schema& schema) { schema.parameters = "x, cap"; }) ==
              "an operand is no parameter");

class ScanReference final : public Reference {
 public:
  Scalars sample_scalars(const Problem& /*problem*/) const override { return {0.25}; }
  std::uint32_t shaped_inputs(const Problem& /*problem*/) const override { return 0; }
  void shape_inputs(const Problem& /*problem*/, const HostOperands& /*inputs*/,
                    Random& /*random*/) const override {}

  std::vector<Expected> expect(const Problem& problem, const HostOperands& operands,
                               const Scalars& scalars, int output, RowIndex /*row*/,
                               std::span<const std::int64_t> columns) const override {
    const auto element = [&](std::int64_t index) {
      double sum = 0;
      for (const int slot : kTerms) {
        if (problem.has(slot)) sum += operands[slot].load(index * operands[slot].stride(-1));
      }
      sum = std::array{sum, -sum, std::abs(sum)}[problem.options[kMode]];
      return output != kUncapped && problem.options[kCapped] != 0 ? std::min(sum, scalars[kCap])
                                                                  : sum;
    };
    std::vector<Expected> expected;
    for (const std::int64_t column : columns) {
      double value = output == kOffsets ? 0 : element(column);
      for (std::int64_t index = 0; output == kOffsets && index < column; ++index)
        value += element(index);
      expected.push_back({value, 1e-6 * static_cast<double>(column + 1)});
    }
    return expected;
  }

  std::vector<std::string> conformance_cases() const override {
    return {"scan n=5",
            "scan n=0",
            "scan n=1..40 x2=1 mode=negated hint=3",
            "scan n=9 cap=0.1 uncapped=1",
            "scan n=7 dtype=f64 x13=1 mode=absolute",
            "scan n=30 x2=1 x3=1 x4=1 cap=0.5",
            "scan n=6 x=out"};
  }
};

/// Adds the last term to a scan of the others, which may in turn be lowered.
class ScanLowerings final : public Lowerings {
 public:
  std::span<const std::int32_t> step_ops() const override { return {&kOp, 1}; }
  std::span<const std::string_view> names() const override {
    static constexpr std::string_view kName = "last_term";
    return {&kName, 1};
  }
  const char* objection(const Problem& problem, const rates::Rates& /*device*/) const override {
    const bool applies = problem.has(kTerms[2]) && !problem.has(kUncapped) && problem.sizes[0] != 0;
    return applies ? nullptr : "it is for three terms or more";
  }

  const char* lower(int /*which*/, const Problem& problem, const rates::Rates& /*device*/,
                    Lowering& lowering) const override {
    const int last = *std::ranges::find_if(kTerms.rbegin(), kTerms.rend(),
                                           [&](int slot) { return problem.has(slot); });
    Layout dense = problem.operands[kOut];
    dense.strides[0] = 1;
    const Placed partial = lowering.add_temporary(dense);

    StepWriter others = lowering.add_step(kOp);
    for (const int slot : kTerms) {
      if (slot != last && problem.has(slot)) others.set(slot, placed_operand(problem, slot));
    }
    others.set(kOut, partial);
    others.set(kOffsets, placed_operand(problem, kOffsets));
    others.freedom.lowering = true;
    others.finish(1);

    StepWriter rest = lowering.add_step(kOp);
    rest.set(kX, partial);
    rest.set(kX2, placed_operand(problem, last));
    for (const int slot : {kOut, kOffsets}) rest.set(slot, placed_operand(problem, slot));
    rest.problem.options = problem.options;
    rest.pass_scalar(kCap, problem, kCap);
    rest.finish(1);
    return nullptr;
  }
};

class Scan final : public Op {
 public:
  Scan() : Op(kSchema) {}

  void describe(const Tensors& tensors, Problem& problem) const override {
    if (tensors[kX]->rank() != 1) reject("scan", "x is no vector");
    problem.size_count = 1;
    problem.sizes[0] = tensors[kX]->size(0);
    lay_out_all(tensors, problem);
  }
  Tensor infer(const Tensors& tensors, const Options& /*options*/, int output) const override {
    if (output != kOffsets || tensors[kX]->rank() != 1) return dense_like(*tensors[kX]);
    return {nullptr, DType::f64, {tensors[kX]->size(0) + 1}};
  }
  Dims dims(const Problem& /*problem*/, int operand) const override {
    return {operand == kOffsets ? derived_size(0) : 0};
  }
  void check(const Problem& problem) const override {
    for (const int slot : kTerms) require_same_dtype(problem, slot, kOut);
    require_same_dtype(problem, kUncapped, kOut);
  }
  void canonicalize(Problem& /*problem*/) const override {}
  void resolve_scalars(const Problem& /*problem*/, Scalars& /*scalars*/) const override {}
  double flops(const Problem& problem) const override {
    return static_cast<double>(problem.sizes[0]);
  }
  const Reference& reference() const override { return reference_; }
  const Lowerings* lowerings() const override { return &lowerings_; }

 private:
  ScanReference reference_;
  ScanLowerings lowerings_;
};

[[gnu::constructor]] void register_scan() { register_op(*new Scan); }

}  // namespace
}  // namespace hotplan::test::scan
