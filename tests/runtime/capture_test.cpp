#include <optional>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

class Capture : public MockTest {
 protected:
  void SetUp() override {
    MockTest::SetUp();
    Candidate hungry = exact();
    hungry.workspace = [](const Problem& problem) { return m_of(problem) * 512; };
    hungry.owns_device_state = true;
    script().offer({hungry});
  }

  Graph capture(Context& context, std::initializer_list<const Product*> products) const {
    stream.begin_capture();
    for (const Product* product : products) product->run(context, {.stream = stream.handle()});
    return stream.end_capture();
  }

  void replay(const Graph& graph) const {
    stream.replay(graph);
    stream.finish();
  }

  Stream stream;
};

TEST_F(Capture, AnUnseenShapeIsCapturedAndReplaysOnNewValues) {
  Context context = open();
  Product product;
  const Graph graph = capture(context, {&product});
  EXPECT_TRUE(product.untouched());
  for (int seed = 1; seed <= 3; ++seed) {
    product.fill(seed);
    replay(graph);
    EXPECT_TRUE(product.correct());
  }
}

TEST_F(Capture, AGraphKeepsItsPlansAndWorkspaceThroughEvictionAndGrowth) {
  Context context = open({.capacity = 1});
  const Product small;
  const Product large({.m = 64});
  const Graph graph = capture(context, {&small, &large});
  call(context, {.m = 512});
  context.clear();
  replay(graph);
  EXPECT_TRUE(small.correct() && large.correct());
}

TEST_F(Capture, WhatAGraphHeldIsFreedUnaskedOnceItIsGone) {
  Context context = open({.capacity = 0});
  const Product product;
  Graph graph = capture(context, {&product});
  stream.replay(graph);
  graph.reset();
  context.clear();
  EXPECT_GT(context.stats().workspace_bytes, 0);
  stream.finish();
  EXPECT_TRUE(product.correct());
  EXPECT_TRUE(eventually(
      [&] { return context.stats().workspace_bytes == 0 && script().record().live_plans == 0; }));
}

TEST_F(Capture, AGraphOutlivesItsContext) {
  std::optional<Context> context = open();
  const Product product;
  Graph graph = capture(*context, {&product});
  context.reset();
  replay(graph);
  EXPECT_TRUE(product.correct());
  graph.reset();
  // The driver's callback may free nothing, so that is left to the next context.
  open().clear();
}

TEST_F(Capture, GraphsShareWorkspaceNeitherWithEachOtherNorWithTheStream) {
  Context context = open();
  const Product first({}, 1);
  const Product second({}, 2);
  const Product direct({}, 3);
  direct.run(context, {.stream = stream.handle()});
  const Graph first_graph = capture(context, {&first});
  const Graph second_graph = capture(context, {&second});
  const Stream left;
  const Stream right;
  left.replay(first_graph);
  right.replay(second_graph);
  finish_together({stream.queue(), left.queue(), right.queue()});
  EXPECT_TRUE(first.correct() && second.correct() && direct.correct());
}

TEST_F(Capture, CallsInOneGraphShareOneWorkspace) {
  Context context = open();
  const Product product;
  const Graph graph = capture(context, {&product, &product, &product});
  EXPECT_EQ(ledger().allocations, 1);
}

TEST_F(Capture, TheCallersWorkspaceAndPrepareWorkToo) {
  Context context = open();
  const Product product;
  const Memory memory(4096);
  stream.begin_capture();
  context.prepare("gemm m=8 n=16 k=16 bias=1", {.stream = stream.handle()});
  product.run(context, {.stream = stream.handle(), .workspace = {memory.data(), 4096}});
  const Graph graph = stream.end_capture();
  context.clear();
  replay(graph);
  EXPECT_TRUE(product.correct());
  EXPECT_EQ(ledger().allocations, 0);
}

}  // namespace
}  // namespace hotplan::mock
