// The limits that docs/graphs.md states: each is reached, and one step past it is refused.
#include "graph/graphs.hpp"

namespace hotplan::test {
namespace {

constexpr std::int64_t kLargestSize = std::int64_t{1} << 56;

TEST(GraphLimits, OfAFile) {
  std::string text = chain(1).to_json();
  text.resize(4 << 20, ' ');
  EXPECT_EQ(Graph::from_json(text).to_json(), chain(1).to_json());
  EXPECT_TRUE(
      fails_with(ErrorCode::bad_file, "at most 4 MiB", [&] { Graph::from_json(text + ' '); }));
  const auto nested = [](std::size_t depth) {
    return [=] { Graph::from_json(std::string(depth, '[') + '1' + std::string(depth, ']')); };
  };
  EXPECT_TRUE(fails_with(ErrorCode::bad_file, "not a graph file", nested(8)));
  EXPECT_TRUE(fails_with(ErrorCode::bad_file, "nests at most 8 deep", nested(9)));
  EXPECT_TRUE(fails_with(ErrorCode::bad_file, "nests at most 8 deep", nested(1 << 20)));
}

TEST(GraphLimits, OfItsLists) {
  Graph graph;
  for (int index = 0; index < 8192; ++index) {
    const std::string number = std::to_string(index);
    graph.size("n" + number, 1, 1)
        .scalar("c" + number, GraphScalar::constant(1))
        .output("t" + number, kF32, {1})
        .add("copy", {{"x", "t0"}, {"out", "t0"}});
  }
  EXPECT_TRUE(is_rejected("at most 8192 sizes", [&] { graph.size("z", 1, 1); }));
  EXPECT_TRUE(
      is_rejected("at most 8192 scalars", [&] { graph.scalar("z", GraphScalar::runtime()); }));
  EXPECT_TRUE(is_rejected("at most 8192 tensors", [&] { graph.view("z", "t0", {1}); }));
  EXPECT_TRUE(
      is_rejected("at most 8192 ops", [&] { graph.add("copy", {{"x", "t0"}, {"out", "t0"}}); }));
  std::string text = graph.to_json();
  text.insert(text.rfind(']'), ", {}");
  EXPECT_TRUE(
      fails_with(ErrorCode::bad_file, "at most 8192 items", [&] { Graph::from_json(text); }));
}

TEST(GraphLimits, OfNamesSizesAndRanks) {
  const std::string name(256, 'n');
  Graph graph;
  graph.size(name, 0, kLargestSize).input("x", kF32, std::vector<Dim>(12, name));
  EXPECT_EQ(Graph::from_json(graph.to_json()).sizes().at(0).most, kLargestSize);
  EXPECT_TRUE(is_rejected("at most 256 letters", [&] { graph.size(name + 'n', 1, 1); }));
  EXPECT_TRUE(is_rejected("to 2^56", [&] { graph.size("z", 1, kLargestSize + 1); }));
  EXPECT_TRUE(is_rejected("above 12", [&] { graph.input("z", kF32, std::vector<Dim>(13, 1)); }));
  EXPECT_TRUE(fails_with(ErrorCode::syntax, "at most 256 bytes",
                         [&] { graph.input("z", kF32, {'-' + name}); }));
}

void compile_copy(Graph graph, const std::vector<Dim>& sizes) {
  cpu().compile(graph.input("x", kF32, sizes)
                    .output("y", kF32, sizes)
                    .add("copy", {{"x", "x"}, {"out", "y"}}));
}

TEST(GraphLimits, OfWhatCompiles) {
  constexpr std::int64_t kMostFloats = std::int64_t{1} << 44;
  compile_copy({}, {kMostFloats});
  EXPECT_TRUE(is_rejected("passes 2^46 bytes", [] { compile_copy({}, {kMostFloats + 1}); }));
  EXPECT_TRUE(is_rejected("passes 2^56", [] { compile_copy({}, {0, kLargestSize + 1}); }));
  Graph graph;
  for (const char* size : {"a", "b", "c", "d", "e", "f", "g"}) graph.size(size, 2, 40);
  EXPECT_TRUE(
      is_rejected("too many sizes that vary", [&] { compile_copy(graph, {"a+b+c+d+e+f+g"}); }));
}

}  // namespace
}  // namespace hotplan::test
