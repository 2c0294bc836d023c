// What is refused while a graph is built, compiled and bound: always before anything runs.
#include <algorithm>
#include <cmath>
#include <functional>

#include "graph/graphs.hpp"

namespace hotplan::test {
namespace {

testing::AssertionResult refuses(const char* words, const std::function<void(Graph&)>& change) {
  return is_rejected(words, [&] {
    Graph graph = chain(2);
    change(graph);
    cpu().compile(graph);
  });
}

TEST(BadGraph, DeclarationsThatBreakARule) {
  EXPECT_TRUE(refuses("x is the name of a tensor already", [](Graph& g) { g.size("x", 1, 2); }));
  EXPECT_TRUE(refuses("'a b' is not a name", [](Graph& g) { g.input("a b", kF32, {1}); }));
  EXPECT_TRUE(refuses("the range 3..2", [](Graph& g) { g.size("n", 3, 2); }));
  EXPECT_TRUE(refuses("nothing is named 'n'", [](Graph& g) { g.input("z", kF32, {"2*n"}); }));
  EXPECT_TRUE(refuses("2 sizes but 1 strides", [](Graph& g) { g.input("z", kF32, {2, 2}, {1}); }));
  EXPECT_TRUE(refuses("subtracts a size", [](Graph& g) { g.virtual_tensor("z", kF32, {"50-s"}); }));
  EXPECT_TRUE(
      refuses("is a view itself", [](Graph& g) { g.view("a", "x", {1}).view("b", "a", {1}); }));
  for (const char* text : {"", "s*", "s+", "(s)", "2 s", "s/2", "99999999999999999999"}) {
    EXPECT_TRUE(fails_with(ErrorCode::syntax, "is not a sum of products", [&] {
      chain(1).input("z", kF32, {text});
    })) << text;
  }
}

TEST(BadGraph, OpsThatBreakARule) {
  const auto gemm_with = [](const Argument& extra) {
    return [=](Graph& g) { g.add("gemm", {{"a", "x"}, {"b", "w"}, {"out", "y"}, extra}); };
  };
  EXPECT_TRUE(refuses("t1 is a virtual tensor, not a scalar", gemm_with({"alpha", "t1"})));
  EXPECT_TRUE(refuses("gemm has no argument 'gamma'", gemm_with({"gamma", 1})));
  EXPECT_TRUE(refuses("activation is tanh, not one of", gemm_with({"activation", "tanh"})));
  EXPECT_TRUE(refuses("a is given twice", gemm_with({"a", "x"})));
  EXPECT_TRUE(refuses("beta is 1 but there is no c", gemm_with({"beta", 1})));
  EXPECT_TRUE(
      refuses("b is required", [](Graph& g) { g.add("gemm", {{"a", "x"}, {"out", "y"}}); }));
  EXPECT_TRUE(
      refuses("x is an input", [](Graph& g) { g.add("rms_norm", {{"x", "y"}, {"out", "x"}}); }));
  EXPECT_TRUE(refuses("out overlaps a",
                      [](Graph& g) { g.add("gemm", {{"a", "t1"}, {"b", "w"}, {"out", "t1"}}); }));
}

TEST(BadGraph, CompileChecksTheFlowAndEverySize) {
  EXPECT_TRUE(refuses("no op writes the output z", [](Graph& g) { g.output("z", kF32, {1}); }));
  EXPECT_TRUE(refuses("ops[2]: it reads z, which no earlier op has written", [](Graph& g) {
    g.virtual_tensor("z", kF32, {"s", 16}).add("rms_norm", {{"x", "z"}, {"out", "y"}});
  }));
  // The two agree at both ends of their ranges.
  EXPECT_TRUE(
      refuses("ops[2] at s=2 t=1: rms_norm: out has sizes [2, 16] but x has [1, 16]", [](Graph& g) {
        g.size("t", 1, 40).input("z", kF32, {"t", 16}).add("rms_norm", {{"x", "z"}, {"out", "y"}});
      }));
  EXPECT_TRUE(
      refuses("at s=1: the view v takes the elements 0..31 of t1, which has 0..15", [](Graph& g) {
        g.view("v", "t1", {2, 16})
            .output("z", kF32, {2, 16})
            .add("rms_norm", {{"x", "v"}, {"out", "z"}});
      }));
  EXPECT_TRUE(refuses("reverse it with a view", [](Graph& g) {
    g.virtual_tensor("z", kF32, {"s", 16}, {-16, 1}).add("rms_norm", {{"x", "x"}, {"out", "z"}});
  }));
}

TEST(BadGraph, AFailedChangeAndAChangeToACopyLeaveItAsItWas) {
  Graph graph = chain(2);
  const std::string before = graph.to_json();
  EXPECT_THROW(graph.add("gemm", {{"a", "x"}}), Error);
  Graph copy = graph;
  copy.size("n", 1, 2);
  EXPECT_EQ(graph.to_json(), before);
}

TEST(BadBindings, AreRefusedBeforeTheFirstOpWrites) {
  Graph graph = chain(1);
  graph.output("z", kF32, {"s", 16})
      .view("first", "w", {16})
      .add("rms_norm", {{"x", "y"}, {"weight", "first"}, {"out", "z"}});
  const Program program = cpu().compile(graph);
  const std::vector<float> inputs = random_values(41 * 16, 1);
  std::vector<float> y(41 * 16, kNan);
  std::vector<float> z(41 * 16, kNan);
  const auto refused = [&](const char* words, const std::function<void(Bindings&)>& change) {
    Bindings bindings(program);
    bindings.set_tensor("x", Tensor(inputs.data(), {3, 16})).set_pointer("w", inputs.data());
    bindings.set_pointer("y", y.data()).set_pointer("z", z.data());
    return is_rejected(words, [&] {
      change(bindings);
      program.run(bindings);
    });
  };
  EXPECT_TRUE(refused("z has s=4, but x has 3",
                      [&](Bindings& b) { b.set_tensor("z", Tensor(z.data(), {4, 16})); }));
  EXPECT_TRUE(refused("x has s=3, but it was set to 5", [](Bindings& b) { b.set_size("s", 5); }));
  EXPECT_TRUE(refused("s is 41, outside its range 1..40",
                      [&](Bindings& b) { b.set_tensor("x", Tensor(inputs.data(), {41, 16})); }));
  EXPECT_TRUE(
      refused("the size s is not set", [&](Bindings& b) { b.set_pointer("x", inputs.data()); }));
  EXPECT_TRUE(refused("z has sizes [3, 8], but must have [3, 16]",
                      [&](Bindings& b) { b.set_tensor("z", Tensor(z.data(), {3, 8})); }));
  EXPECT_TRUE(refused("must be f32 with 2", [&](Bindings& b) {
    b.set_tensor("z", Tensor(z.data(), DType::f16, {3, 16}));
  }));
  EXPECT_TRUE(refused("its views need", [&](Bindings& b) {
    b.set_tensor("w", Tensor(inputs.data(), {16, 16}).transposed());
  }));
  EXPECT_TRUE(refused("the tensor z is not set", [](Bindings& b) { b.unset("z"); }));
  EXPECT_TRUE(refused("z is a null pointer", [](Bindings& b) { b.set_pointer("z", nullptr); }));
  EXPECT_TRUE(refused("out is read-only", [&](Bindings& b) {
    b.set_pointer("z", static_cast<const void*>(z.data()));
  }));
  EXPECT_TRUE(refused("ops[1] at s=3: rms_norm: out overlaps x",
                      [&](Bindings& b) { b.set_pointer("z", &y[4]); }));
  EXPECT_TRUE(refused("first is a view, and takes no value",
                      [&](Bindings& b) { b.set_pointer("first", z.data()); }));
  EXPECT_TRUE(refused("s is a size, not a scalar", [](Bindings& b) { b.set_scalar("s", 3); }));
  EXPECT_TRUE(refused("nothing is named 'q'", [](Bindings& b) { b.set_size("q", 3); }));
  EXPECT_TRUE(
      refused("another program's", [](Bindings& b) { b = Bindings(cpu().compile(chain(1))); }));
  EXPECT_TRUE(std::ranges::all_of(y, [](float value) { return std::isnan(value); }));
}

}  // namespace
}  // namespace hotplan::test
