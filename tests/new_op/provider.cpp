// Two providers of scan. "current" lists what each of its algorithms takes. "released" claims every
// slot, as a provider of ABI version 2 could, and fails if it is shown anything that came later.
#include <hotplan/sdk/algorithm.hpp>

#include <algorithm>
#include <cmath>
#include <variant>

#include "new_op/slots.hpp"

namespace hotplan::test::scan {
namespace {

using Environment = std::monostate;
using Algorithm = sdk::Algorithm<Environment>;

class Plan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }
  void run(const sdk::Launch& launch) const override {
    if (launch.problem().operand(kX).dtype == HOTPLAN_DTYPE_F64) return run_in<double>(launch);
    run_in<float>(launch);
  }

 private:
  template <class Real>
  static void run_in(const sdk::Launch& launch) {
    const sdk::Problem problem = launch.problem();
    const auto at = [&](int slot, std::int64_t index) -> Real& {
      return launch.buffer<Real>(slot)[index * problem.operand(slot).strides[0]];
    };
    auto* const offsets = launch.buffer<double>(kOffsets);
    const std::int64_t stride = problem.operand(kOffsets).strides[0];
    offsets[0] = 0;
    for (std::int64_t index = 0; index < problem.size(0); ++index) {
      double sum = 0;
      for (const int slot : kTerms) sum += problem.has(slot) ? at(slot, index) : 0;
      if (problem.option(kMode) == kNegated) sum = -sum;
      if (problem.option(kMode) == kAbsolute) sum = std::abs(sum);
      if (problem.has(kUncapped)) at(kUncapped, index) = static_cast<Real>(sum);
      if (problem.option(kCapped) != 0) sum = std::min(sum, launch.scalar(kCap));
      at(kOut, index) = static_cast<Real>(sum);
      offsets[(index + 1) * stride] = offsets[index * stride] + sum;
    }
  }
};

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& /*request*/) {
  return std::make_unique<Plan>();
}

#ifdef AS_RELEASED

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  const hotplan_problem& raw = problem.raw();
  if (raw.operand_count != 4 || raw.option_count != 1 || raw.scalar_count != 0 ||
      raw.constant_slots != 0 || raw.options[kMode] > kNegated ||
      raw.operands[kX].dtype != HOTPLAN_DTYPE_F32) {
    throw std::logic_error("it was shown something new");
  }
  return sdk::preferred();
}

constexpr Algorithm kOnly{kOp, "only", HOTPLAN_REACH_FAMILY, judge, build};
constexpr std::array kAlgorithms{&kOnly};
constexpr hotplan_op_support kEverySlot = sdk::op_support(kOp, ~0U, ~0U, ~0U);
constexpr std::array kOps{&kEverySlot};

#else

constexpr sdk::Support kTwoTerms = sdk::Support(kOp)
                                       .operands({kX, kX2, kOut}, {HOTPLAN_DTYPE_F32})
                                       .operands({kOffsets}, {HOTPLAN_DTYPE_F64})
                                       .option(kMode, {kNegated})
                                       .option(kCapped)
                                       .scalars({kCap});
constexpr sdk::Support kEverything =
    kTwoTerms
        .operands({kX, kX2, kOut, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, kUncapped},
                  {HOTPLAN_DTYPE_F32, HOTPLAN_DTYPE_F64})
        .option(kMode, {kNegated, kAbsolute});

sdk::Verdict judge_short(const Environment& /*environment*/, const sdk::Problem& problem) {
  if (problem.size(0) > 64) return sdk::decline("it is for up to 64 elements");
  return problem.size(0) <= 8 ? sdk::preferred() : sdk::adequate();
}

const char* refuse_short(const Environment& /*environment*/, const sdk::Problem& problem) {
  return problem.size(0) == 6 ? "it cannot run 6 elements" : nullptr;
}

sdk::Verdict judge_long(const Environment& /*environment*/, const sdk::Problem& problem) {
  return problem.size(0) > 8 ? sdk::preferred() : sdk::adequate();
}

sdk::Verdict judge_general(const Environment& /*environment*/, const sdk::Problem& /*problem*/) {
  return sdk::fallback();
}

constexpr Algorithm kShort{kOp,   "short",    HOTPLAN_REACH_FAMILY, judge_short,
                           build, &kTwoTerms, refuse_short};
constexpr Algorithm kLong{kOp, "long", HOTPLAN_REACH_FAMILY, judge_long, build, &kTwoTerms};
constexpr Algorithm kGeneral{kOp,           "general", HOTPLAN_REACH_FAMILY,
                             judge_general, build,     &kEverything};
constexpr std::array kAlgorithms{&kShort, &kLong, &kGeneral};

#endif

class Provider final : public sdk::TableProvider<Environment> {
 public:
  explicit Provider(int /*device_index*/) : TableProvider("1", {}, kAlgorithms) {}
};

hotplan_provider describe() {
#ifdef AS_RELEASED
  hotplan_provider table = sdk::make_provider<Provider>("released", "cpu", kOps);
  table.struct_size = HOTPLAN_STRUCT_SIZE(hotplan_provider, reserved);
  table.abi_version = HOTPLAN_ABI_RUNTIME_SCALARS;
  return table;
#else
  return sdk::make_provider<Provider>("current", "cpu", sdk::support_of(kAlgorithms));
#endif
}

}  // namespace
}  // namespace hotplan::test::scan

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* /*message*/) {
  static const hotplan_provider table = hotplan::test::scan::describe();
  return &table;
}
