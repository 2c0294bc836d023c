#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "new_op/slots.hpp"
#include "support/conformance.hpp"
#include "support/errors.hpp"

namespace hotplan::test::scan {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A direct call, as the op's inline wrapper would pack it.
struct Scan {
  explicit Scan(std::int64_t length) : n(length), x(n, 2), out(n, NAN), offsets(n + 1, kNan) {
    tensors[kX] = Tensor(x.data(), {n});
    tensors[kOut] = Tensor(out.data(), {n});
    tensors[kOffsets] = Tensor(offsets.data(), {n + 1});
  }

  /// Returns the total.
  double run(Context& context, const CallOptions& options = {}) {
    detail::Slots<16, 2, 1> slots{kOp, {}, {mode, hint}, {cap}};
    for (std::size_t slot = 0; slot < tensors.size(); ++slot) slots.operands[slot] = &tensors[slot];
    context.run(slots.call(), detail::pack(options));
    return offsets.back();
  }

  std::int64_t n;
  std::vector<float> x;
  std::vector<float> out;
  std::vector<double> offsets;
  std::array<Tensor, 16> tensors;
  std::int64_t mode = 0;
  std::int64_t hint = 0;
  double cap = detail::kUnsetScalar;
};

std::string serving(const Context& context, std::string_view line) {
  for (const CandidateInfo& candidate : context.explain(Problem(line))) {
    if (candidate.current) return candidate.provider + '/' + candidate.name;
  }
  return "nothing";
}

std::string refusal(const Context& context, std::string_view line, std::string_view provider,
                    std::string_view name = {}) {
  for (const CandidateInfo& candidate : context.explain(Problem(line))) {
    if (candidate.provider == provider && candidate.name == name) return candidate.refusal;
  }
  return "it is not listed";
}

class NewOp : public testing::Test {
 public:
  Context context{{.device = "cpu",
                   .providers = {PROVIDER_CURRENT},
                   .refine_after = std::chrono::milliseconds(0)}};
  Context with_released{{.device = "cpu", .providers = {PROVIDER_RELEASED, PROVIDER_CURRENT}}};
};

TEST_F(NewOp, PassesItsConformanceCasesOnEveryCandidate) {
  std::size_t by_released = 0;
  std::size_t by_lowering = 0;
  for (const std::string& line : conformance_cases("scan")) {
    EXPECT_GE(count_passes(with_released, "current", line), 1) << line;
    by_released += count_passes(with_released, "released", line);
    by_lowering += count_passes(with_released, "lowering", line);
  }
  EXPECT_GE(by_released, 4);
  EXPECT_GE(by_lowering, 1);
  check_on_warmed_context(context, conformance_cases("scan"));
}

TEST_F(NewOp, HasLinesThatReadBack) {
  for (const char* const line :
       {"scan n=4", "scan n=4 capped=1", "scan n=4 x13=1 mode=absolute hint=2 cap=0 uncapped=1"}) {
    EXPECT_EQ(Problem(Problem(line).line()), Problem(line)) << Problem(line).line();
  }
  EXPECT_NE(Problem("scan n=4 cap=0"), Problem("scan n=4"));
}

TEST_F(NewOp, HoldsAnOperandToItsDerivedSize) {
  Scan call(4);
  call.tensors[kOffsets] = Tensor(call.offsets.data(), {4});
  EXPECT_TRUE(is_rejected("offsets has sizes [4], which do not broadcast to [5]",
                          [&] { call.run(context); }));
}

TEST_F(NewOp, WritesOneOutputWhileTheMainOneIsEmpty) { EXPECT_EQ(Scan(0).run(context), 0); }

TEST_F(NewOp, DoesNotTakeAnOverlapWithItsLastOperandForTheCallBeforeIt) {
  Scan call(4);
  std::vector<float> memory(8, 3);
  call.tensors[kX] = call.tensors[kUncapped] = Tensor(memory.data(), {4});
  EXPECT_EQ(call.run(context), 12);
  call.tensors[kUncapped] = Tensor(&memory[4], {4});
  EXPECT_EQ(call.run(context), 12);
  call.tensors[kX] = call.tensors[kUncapped];
  EXPECT_EQ(call.run(context), 12);
  // In place and apart are two problems, although the calls differ only in an address.
  EXPECT_EQ(context.stats().misses, 2);
}

TEST_F(NewOp, TakesANewValueOfItsScalarWithoutANewPlan) {
  Scan call(4);
  call.cap = 1.5;
  EXPECT_EQ(call.run(context), 6);
  call.cap = 0;
  EXPECT_EQ(call.run(context), 0);
  EXPECT_EQ(context.stats().builds, 1);
  call.cap = detail::kUnsetScalar;
  EXPECT_EQ(call.run(context), 8);
}

TEST_F(NewOp, KeepsAReleasedProviderForTheCallsThatItServed) {
  Scan call(4);
  call.mode = kNegated;
  call.hint = 5;
  EXPECT_EQ(call.run(with_released), -8);
  EXPECT_EQ(serving(with_released, "scan n=4 mode=negated hint=5"), "released/only");
}

TEST_F(NewOp, ShowsAReleasedProviderNothingNew) {
  for (const auto& [line, reason] :
       {std::pair("scan n=4 x3=1", "it does not know the operand x3"),
        std::pair("scan n=4 dtype=f64", "it does not take x in f64"),
        std::pair("scan n=4 mode=absolute", "it does not take mode=absolute"),
        std::pair("scan n=4 cap=0", "it does not know the scalar cap")}) {
    EXPECT_EQ(refusal(with_released, line, "released"), reason);
    EXPECT_EQ(Sample(with_released, Envelope(line)).check(with_released).failure, "") << line;
  }
}

TEST_F(NewOp, OffersEachAlgorithmOnlyWhatItLists) {
  const char* const line = "scan n=4 mode=absolute";
  EXPECT_EQ(refusal(context, line, "current", "short"), "it does not take mode=absolute");
  EXPECT_EQ(refusal(context, line, "current", "general"), "");
  EXPECT_EQ(refusal(context, "scan n=4 dtype=f16", "current"), "it does not take x in f16");
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "mode=absolute", [&] {
    Sample(context, Envelope(line)).run(context, {.use = "current/short"});
  }));
}

TEST_F(NewOp, APlanDoesNotCoverWhatItsAlgorithmRefuses) {
  Scan(4).run(context);
  EXPECT_EQ(serving(context, "scan n=7"), "current/short");
  EXPECT_EQ(Scan(6).run(context), 12);
  EXPECT_EQ(serving(context, "scan n=6"), "current/long");
}

TEST_F(NewOp, TwoPlansShareAFamilyByTheirGrades) {
  Scan(4).run(context);
  Scan(32).run(context);
  EXPECT_EQ(context.stats().misses, 1) << "an adequate plan serves at once";
  for (int call = 0; call < 100; ++call) Scan(32).run(context);
  context.wait();
  EXPECT_EQ(serving(context, "scan n=32"), "current/long");
  EXPECT_EQ(serving(context, "scan n=50"), "current/long");
  EXPECT_EQ(serving(context, "scan n=5"), "current/short");
}

TEST_F(NewOp, APlanIsAFallbackForAProblemOnlyWhereNothingMayBeBuilt) {
  Scan(4).run(context);
  Scan(100).run(context);
  EXPECT_EQ(serving(context, "scan n=100"), "current/long");

  Context frozen({.device = "cpu", .providers = {PROVIDER_CURRENT}});
  Scan(4).run(frozen);
  frozen.freeze();
  EXPECT_EQ(Scan(100).run(frozen), 200);
  EXPECT_EQ(serving(frozen, "scan n=100"), "current/short");
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "frozen", [&] { Scan(6).run(frozen); }));
}

TEST_F(NewOp, LoweringsNestThreeDeepAndAreSavedWhole) {
  const char* const five_terms = "scan n=9 x2=1 x3=1 x4=1 x5=1 cap=0.5";
  EXPECT_EQ(Sample(context, Envelope(five_terms)).check(context).failure, "");
  EXPECT_EQ(serving(context, five_terms), "lowering/last_term");
  Context restarted({.device = "cpu", .providers = {PROVIDER_CURRENT}});
  restarted.load(context.save());
  EXPECT_EQ(Sample(restarted, Envelope(five_terms)).check(restarted).failure, "");
  EXPECT_EQ(restarted.stats().queries, 0);

  const char* const six_terms = "scan n=9 x2=1 x3=1 x4=1 x5=1 x6=1";
  EXPECT_EQ(Sample(context, Envelope(six_terms)).check(context).failure, "");
  EXPECT_EQ(serving(context, six_terms), "current/general");
}

TEST_F(NewOp, RunsInAGraphThatWasSaved) {
  Graph graph;
  graph.size("n", 0, 20).input("x", DType::f32, {"n"}).output("y", DType::f32, {"n"});
  graph.virtual_tensor("t", DType::f32, {"n"}).output("totals", DType::f64, {"n+1"});
  graph.add(
      "scan",
      {{"x", "x"}, {"x2", "x"}, {"x3", "x"}, {"cap", 5.0}, {"out", "t"}, {"offsets", "totals"}});
  graph.add("scan", {{"x", "t"}, {"mode", "negated"}, {"out", "y"}, {"offsets", "totals"}});
  const Program program = context.compile(Graph::from_json(graph.to_json()));
  for (const std::int64_t n : {13, 0, 20}) {
    Scan call(n);
    program.run(
        {{"x", call.tensors[kX]}, {"y", call.tensors[kOut]}, {"totals", call.tensors[kOffsets]}});
    EXPECT_EQ(call.offsets.back(), -5 * n);
  }
  EXPECT_EQ(context.stats().misses, 1) << "only a fallback runs three terms of no length";
}

}  // namespace
}  // namespace hotplan::test::scan
