#include <hotplan/plugin.hpp>

#include <array>
#include <utility>

#include "plugin/graphs.hpp"
#include "support/errors.hpp"
#include "tensorrt/attention_graphs.hpp"

namespace hotplan::test {
namespace {

testing::AssertionResult is_no_plugin(std::string_view words, const std::vector<Graph>& variants) {
  return is_rejected(words, [&] { PluginLifecycle(shared_context("cpu"), variants); });
}

TEST(BadPlugin, AGraphThatAnEngineCannotRunFromItsInputs) {
  const auto norm = layer_norm_graph;
  constexpr DType kF32 = DType::f32;
  EXPECT_TRUE(is_no_plugin("needs a graph", {}));
  EXPECT_TRUE(is_no_plugin("an input and an output", {Graph()}));
  EXPECT_TRUE(is_no_plugin("the size n varies", {norm(kF32).size("n", 1, 2)}));
  EXPECT_TRUE(
      is_no_plugin("scalar s has no default", {norm(kF32).scalar("s", GraphScalar::runtime())}));
  EXPECT_TRUE(is_no_plugin("z has strides", {norm(kF32).input("z", kF32, {2, 2}, {1, 2})}));
  EXPECT_TRUE(is_no_plugin("no op writes the output z", {norm(kF32).output("z", kF32, {2})}));
  EXPECT_TRUE(is_no_plugin(
      "rms_norm reads the output z before",
      {norm(kF32).output("z", kF32, {2}).add("rms_norm", {{"x", "z"}, {"out", "z"}})}));
  EXPECT_TRUE(is_no_plugin("two variants take the types (f32)", {norm(kF32), norm(kF32)}));
  EXPECT_TRUE(is_no_plugin("differ in the shapes", {norm(kF32), product_graph(DType::f16)}));
}

TEST(BadPlugin, AProfileThatDoesNotFitTheGraphIsNotRecorded) {
  PluginLifecycle plugin(shared_context("cpu"), product_graph());
  const auto fixed = [&](std::vector<Tensor> inputs) {
    return [&plugin, inputs = std::move(inputs)] { plugin.configure(inputs, inputs, inputs); };
  };
  const auto with_a = [](const Tensor& a) {
    std::vector<Tensor> inputs = product_inputs(8);
    inputs[0] = a;
    return inputs;
  };
  EXPECT_TRUE(is_rejected("m is 1..5000, outside the graph's range 1..4096",
                          [&] { configure_product(plugin, 1, 8, 5000); }));
  EXPECT_TRUE(is_rejected("min 9, opt 8 and max 10", [&] { configure_product(plugin, 9, 8, 10); }));
  EXPECT_TRUE(is_rejected("are (f16, f16, f16), but must be (f32, f32, f32)",
                          fixed(product_inputs(8, DType::f16))));
  EXPECT_TRUE(is_rejected("the inputs are ()", fixed({})));
  EXPECT_TRUE(
      is_rejected("a has sizes [8], but needs 2", fixed(with_a({nullptr, DType::f32, {8}}))));
  EXPECT_TRUE(is_rejected("a has sizes [8, 17]", fixed(with_a({nullptr, DType::f32, {8, 17}}))));
  EXPECT_TRUE(is_rejected("min, opt and max differ",
                          [&] { plugin.configure({}, product_inputs(8), product_inputs(8)); }));
  EXPECT_EQ(plugin.workspace_size(), 0);
}

TEST(BadPlugin, ACallThatDoesNotFitWritesNothing) {
  PluginLifecycle plugin(shared_context("cpu"), layer_norm_graph());
  const std::array<float, 4> x{1, 2, 3, 4};
  std::array<float, 4> y{};
  const std::array inputs{Tensor(x.data(), {2, 2})};
  plugin.configure(inputs, inputs, inputs);
  std::vector<std::byte> workspace(plugin.workspace_size());
  const auto with = [&](std::vector<Tensor> outputs, void* scratch) {
    return [&, outputs = std::move(outputs), scratch] {
      plugin.enqueue(inputs, outputs, scratch, nullptr);
    };
  };
  EXPECT_TRUE(is_rejected("1 outputs, but was given 0", with({}, workspace.data())));
  EXPECT_TRUE(is_rejected("y has rows=1", with({Tensor(y.data(), {1, 2})}, workspace.data())));
  EXPECT_TRUE(is_rejected("workspace", with({Tensor(y.data(), {2, 2})}, nullptr)));
  EXPECT_EQ(y, (std::array<float, 4>{}));
  EXPECT_TRUE(is_rejected("none numbered 1", [&] { plugin.inputs(1); }));
}

TEST(BadPlugin, AttentionWithBadFieldsOrHeads) {
  const auto configure = [](const tensorrt::AttentionFields& fields, std::int64_t kv_heads) {
    return [=] {
      const Tensor kv(nullptr, DType::f16, {1, kv_heads, 8, 16});
      const std::array inputs{Tensor(nullptr, DType::f16, {1, 4, 8, 16}), kv, kv};
      PluginLifecycle(shared_context("cpu"), tensorrt::attention_graphs(fields))
          .configure(inputs, inputs, inputs);
    };
  };
  EXPECT_TRUE(is_rejected("not one of none, top_left", configure({.causal = "yes"}, 2)));
  EXPECT_TRUE(is_rejected("not bhsd or bshd", configure({.layout = "sbhd"}, 2)));
  EXPECT_TRUE(is_rejected("window is -1", configure({.causal = "top_left", .window = -1}, 2)));
  EXPECT_TRUE(is_rejected("causal is not set", configure({.window = 4}, 2)));
  EXPECT_TRUE(is_rejected("scale", configure({.scale = 1e300}, 2)));
  EXPECT_TRUE(is_rejected("3 heads, which do not divide", configure({}, 3)));
}

}  // namespace
}  // namespace hotplan::test
