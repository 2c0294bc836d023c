// A graph's scalars in their three states.
#include <algorithm>
#include <cmath>

#include "graph/graphs.hpp"

namespace hotplan::test {
namespace {

Graph norm_with(const GraphScalar& epsilon) {
  Graph graph;
  graph.scalar("epsilon", epsilon).input("x", kF32, {1, 2}).output("y", kF32, {1, 2});
  return graph.add("rms_norm", {{"x", "x"}, {"epsilon", "epsilon"}, {"out", "y"}});
}

/// 1 / sqrt(1 + epsilon)
float result_of(const Program& program, std::optional<double> epsilon = {}) {
  const std::vector<float> x{1, 1};
  std::vector<float> y(2, kNan);
  Bindings bindings(program);
  if (epsilon) bindings.set_scalar("epsilon", *epsilon);
  program.run(bindings.set_pointer("x", x.data()).set_pointer("y", y.data()));
  return y[1];
}

TEST(GraphScalars, GettersTellTheStatesApartAlsoAfterSerialization) {
  Graph built = norm_with(GraphScalar::constant(0.25));
  built.scalar("optional", GraphScalar::with_default(0.1, DType::f64))
      .scalar("required", GraphScalar::runtime(DType::i32));
  for (const Graph& graph : {built, Graph::from_json(built.to_json())}) {
    EXPECT_EQ(graph.scalar("epsilon").constant_value(), 0.25);
    EXPECT_EQ(graph.scalar("epsilon").default_value(), std::nullopt);
    EXPECT_EQ(graph.scalar("optional").state(), ScalarState::runtime_with_default);
    EXPECT_EQ(graph.scalar("optional").constant_value(), std::nullopt);
    EXPECT_EQ(graph.scalar("optional").default_value(), 0.1);
    EXPECT_EQ(graph.scalar("required").state(), ScalarState::runtime);
    EXPECT_EQ(graph.scalar("required").dtype(), DType::i32);
    EXPECT_EQ(graph.scalar("required").default_value(), std::nullopt);
  }
}

TEST(GraphScalars, ARuntimeValueActsLikeAnEqualConstantAndAnotherBuildsNothing) {
  Context context = cpu();
  const float with_constant = result_of(context.compile(norm_with(GraphScalar::constant(0.3))));
  const Program program = context.compile(norm_with(GraphScalar::with_default(3)));
  const std::uint64_t builds = context.stats().builds;
  EXPECT_FLOAT_EQ(result_of(program), 0.5F);
  EXPECT_EQ(result_of(program, 0.3), with_constant);
  EXPECT_FLOAT_EQ(result_of(program, 15), 0.25F);
  EXPECT_EQ(context.stats().builds, builds);
}

TEST(GraphScalars, AValueIsRoundedToItsTypeOrRefused) {
  Context context = cpu();
  EXPECT_FLOAT_EQ(result_of(context.compile(norm_with(GraphScalar::runtime(DType::bf16))), 3.004),
                  0.5F);
  const Program whole = context.compile(norm_with(GraphScalar::runtime(DType::i32)));
  EXPECT_TRUE(is_rejected("epsilon is 0.5, which i32 cannot hold", [&] { result_of(whole, 0.5); }));
  EXPECT_TRUE(
      is_rejected("f16 cannot hold", [] { norm_with(GraphScalar::constant(1e6, DType::f16)); }));
  EXPECT_TRUE(
      is_rejected("f32 cannot hold", [] { norm_with(GraphScalar::with_default(std::nan(""))); }));
}

TEST(GraphScalars, AConstantTakesNoValueAndARuntimeOneNeedsOne) {
  Context context = cpu();
  const Program constant = context.compile(norm_with(GraphScalar::constant(3)));
  EXPECT_TRUE(is_rejected("epsilon is a constant", [&] { result_of(constant, 3); }));
  const Program runtime = context.compile(norm_with(GraphScalar::runtime()));
  EXPECT_TRUE(is_rejected("epsilon has no default, and is not set", [&] { result_of(runtime); }));
  EXPECT_TRUE(is_rejected("epsilon is -1", [&] { result_of(runtime, -1); }));
}

TEST(GraphScalars, AProviderOfAbiVersion1ServesOnlyGraphsOfConstants) {
  Context context({.device = "cpu", .providers = {PROVIDER_V1, PROVIDER_V2}});
  const auto served_by = [&](const GraphScalar& epsilon, const char* provider) {
    return result_of(context.compile(norm_with(epsilon), {.use = provider}));
  };
  EXPECT_FLOAT_EQ(served_by(GraphScalar::constant(3), "v1"), 0.5F);
  EXPECT_FLOAT_EQ(served_by(GraphScalar::with_default(3), "v2"), 0.5F);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported,
                         "epsilon is a runtime scalar, which needs provider ABI version 2",
                         [&] { served_by(GraphScalar::with_default(3), "v1"); }));
  EXPECT_FLOAT_EQ(result_of(context.compile(norm_with(GraphScalar::runtime())), 15), 0.25F);
}

}  // namespace
}  // namespace hotplan::test
