// What compile makes of ops that are needless, or that repeat others.
#include "graph/graphs.hpp"

namespace hotplan::test {
namespace {

/// y = 2 x, after two ops that lead to nothing.
Graph with_dead_ops(const Dim& unused_width) {
  Graph graph;
  graph.size("s", 1, 9).input("x", kF32, {"s", 4}).output("y", kF32, {"s", 4});
  graph.virtual_tensor("t", kF32, {"s", 4}).virtual_tensor("unused", kF32, {"s", unused_width});
  return graph.add("copy", {{"x", "x"}, {"out", "t"}})
      .add("rms_norm", {{"x", "t"}, {"out", "unused"}})
      .add("copy", {{"x", "x"}, {"alpha", 2}, {"out", "y"}});
}

/// Each layer copies x into a view of one cache, at its own offset.
Graph layers_at(const std::vector<std::string>& offsets) {
  Graph graph;
  graph.size("s", 1, 30).input("x", kF32, {"s", 4}).output("cache", kF32, {400});
  for (std::size_t layer = 0; layer < offsets.size(); ++layer) {
    const std::string name = "layer" + std::to_string(layer);
    graph.view(name, "cache", {"s", 4}, {}, offsets[layer])
        .add("copy", {{"x", "x"}, {"out", name}});
  }
  return graph;
}

TEST(Passes, OpsThatNoOutputNeedsAreNotRun) {
  Context context = cpu();
  const Program program = context.compile(with_dead_ops(4));
  const std::vector<float> x = random_values(12, 1);
  std::vector<float> y(12, kNan);
  program.run({{"x", Tensor(x.data(), {3, 4})}, {"y", Tensor(y.data(), {3, 4})}});
  for (std::size_t index = 0; index < y.size(); ++index) EXPECT_EQ(y[index], 2 * x[index]);
  EXPECT_EQ(context.stats().hits + context.stats().covered + context.stats().misses, 1);
}

TEST(Passes, ErrorsNameAnOpByItsPlaceInTheGraphAsGiven) {
  EXPECT_TRUE(is_rejected("ops[1]", [] { cpu().compile(with_dead_ops(5)); }));
  std::vector<float> memory(13);
  EXPECT_TRUE(is_rejected("ops[2]", [&] {
    cpu()
        .compile(with_dead_ops(4))
        .run({{"x", Tensor(memory.data(), {3, 4})}, {"y", Tensor(&memory[1], {3, 4})}});
  }));
}

TEST(Passes, LayersAtOtherOffsetsArePreparedForTheirOwnAlignment) {
  Context context = cpu();
  const Program program = context.compile(layers_at({"0", "4*s", "120", "241", "242+s"}));
  std::vector<float> x(120, 1);
  std::vector<float> cache(400, kNan);
  for (std::int64_t s = 1; s <= 30; ++s) {
    program.run({{"x", Tensor(x.data(), {s, 4})}, {"cache", Tensor(cache.data(), {400})}});
  }
  EXPECT_EQ(context.stats().misses, 0);
}

TEST(Passes, ALayerThatRepeatsAnotherIsStillHeldToItsTensor) {
  EXPECT_TRUE(is_rejected("ops[1] at s=30", [] { cpu().compile(layers_at({"0", "284"})); }));
  EXPECT_TRUE(is_rejected("ops[1] at s=1", [] { cpu().compile(layers_at({"0", "4*s-8"})); }));
}

}  // namespace
}  // namespace hotplan::test
