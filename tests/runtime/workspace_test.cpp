#include <chrono>
#include <optional>
#include <thread>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

// The mock itself reports workspace that is shared, misaligned, too small or freed too early.
class Workspaces : public MockTest {
 protected:
  void SetUp() override {
    MockTest::SetUp();
    Candidate hungry = exact();
    hungry.workspace = [](const Problem& problem) { return m_of(problem) * 512; };
    script().offer({hungry});
    host_script().offer({hungry});
  }
};

TEST_F(Workspaces, TheCallersIsUsedAndCostsNoEvent) {
  Context context = open();
  const Memory memory(4096);
  call(context, {}, {.workspace = {memory.data(), 4096}});
  EXPECT_EQ(script().last_run().workspace, memory.data());
  EXPECT_EQ(ledger().allocations, 0);
  EXPECT_EQ(ledger().recorded_events, 0);
}

TEST_F(Workspaces, OneThatIsTooSmallGetsAPlanThatFits) {
  script().offer({needing(4096, {"large"}), needing(1024, {"medium"}), needing(1, {"small"})});
  Context context = open();
  for (const std::size_t shift : {0, 1, 200}) {
    for (const std::size_t bytes : {0, 1, 256, 512, 1024, 1300, 2048, 4095, 4096, 4400}) {
      const Memory memory(shift + bytes);
      const Product product;
      product.run(context, {.workspace = {memory.data() + shift, bytes}});
      EXPECT_TRUE(product.correct());
      if (bytes >= 2048) {
        EXPECT_EQ(last_candidate(), bytes >= (shift == 0 ? 4096 : 4400) ? "large" : "medium");
      }
    }
  }
  EXPECT_EQ(ledger().allocations, 0);
  Product().run(context);
  EXPECT_EQ(last_candidate(), "large");
}

TEST_F(Workspaces, OneThatIsTooSmallIsPlannedForOnce) {
  Context context = open();
  const Memory memory(600);
  for (int turn = 0; turn < 3; ++turn) call(context, {}, {.workspace = {memory.data(), 600}});
  EXPECT_EQ(paths(context), "2h 0c 1m");
}

TEST_F(Workspaces, PrepareTakesOneWithoutAnAddress) {
  Context context = open();
  EXPECT_GE(context.prepare("gemm m=8 n=16 k=16", {.workspace = {nullptr, 8192}}).workspace_size(),
            4096);
  EXPECT_EQ(context.stats().builds, 1);
}

TEST_F(Workspaces, ALimitRulesOutHungrierPlans) {
  Context context = open();
  call(context, {}, {.workspace_limit = 4000});
  EXPECT_EQ(last_candidate(), "general");
  EXPECT_LE(script().last_run().planned.workspace_limit, 4000);
  const std::size_t enough = context.prepare("gemm dtype=bf16 m=8 n=16 k=16").workspace_size();
  call(context, {}, {.workspace_limit = enough});
  EXPECT_EQ(last_candidate(), "exact");
}

TEST_F(Workspaces, AStreamReusesItsOwnAndSharesItWithNoOther) {
  Context context = open();
  const Stream left;
  const Stream right;
  const Product first({}, 1);
  const Product second({}, 2);
  for (int turn = 0; turn < 20; ++turn) {
    first.run(context, {.stream = left.handle()});
    second.run(context, {.stream = right.handle()});
  }
  EXPECT_TRUE(first.untouched());
  EXPECT_EQ(ledger().allocations, 2);
  finish_together({left.queue(), right.queue()});
  EXPECT_TRUE(first.correct() && second.correct());
  EXPECT_EQ(ledger().synchronizations, 0);
}

TEST_F(Workspaces, AReusedHandleIsAnotherStream) {
  Context context = open();
  std::optional<Stream> stream(std::in_place);
  void* const handle = stream->handle();
  const auto old_queue = stream->queue();
  call(context, {}, {.stream = handle});
  stream.emplace();
  ASSERT_EQ(stream->handle(), handle);
  call(context, {}, {.stream = handle});
  finish_together({old_queue, stream->queue()});
  EXPECT_EQ(ledger().allocations, 2);
}

TEST_F(Workspaces, ThreadsOnOneStreamOrOnTheCpuDoNotMixTheirs) {
  const Stream stream;
  for (Context context : {open(), open_host()}) {
    on_threads(4, [&](int number) {
      Product product({.n = 4, .k = 4});
      for (int turn = 0; turn < 100; ++turn) {
        product.fill(number + turn);
        product.run(context, {.stream = stream.handle()});
        stream.finish();
        ASSERT_TRUE(product.correct());
      }
    });
  }
}

TEST_F(Workspaces, GrowthKeepsWhatIsInFlightAndFreesItLater) {
  Context context = open();
  const Stream stream;
  sweep(context, 1, 100, {.stream = stream.handle()});
  context.clear();
  EXPECT_EQ(ledger().synchronizations, 0);
  EXPECT_LE(ledger().allocations, 10);
  EXPECT_GE(context.stats().workspace_bytes, 100 * 512);
  stream.finish();
  EXPECT_TRUE(eventually([&] {
    context.clear();  // The worker may be freeing it at this moment.
    return context.stats().workspace_bytes == 0 && ledger().live_allocations == 0;
  }));
}

TEST_F(Workspaces, PrepareAllocatesItAheadWithoutFreeingWhatIsInFlight) {
  Context context = open();
  const Stream stream;
  const CallOptions options{.stream = stream.handle()};
  call(context, {.m = 2}, options);
  for (const char* m : {"10", "100"}) {
    context.prepare(std::string("gemm dtype=bf16 n=16 k=16 m=") + m, options);
  }
  const int allocations = ledger().allocations;
  call(context, {.m = 100}, options);
  EXPECT_EQ(ledger().allocations, allocations);
  context.clear();
  stream.finish();
}

TEST_F(Workspaces, ClearFreesThatOfTheCpu) {
  Context context = open_host();
  call(context);
  EXPECT_GT(context.stats().workspace_bytes, 0);
  context.clear();
  EXPECT_TRUE(eventually([&] { return context.stats().workspace_bytes == 0; }));
}

// One test, since each case would take the five idle seconds.
TEST_F(Workspaces, AnIdleOneIsFreedUnaskedUnlessPreparedOrFrozenAndABusyOneIsNot) {
  const std::string line = "gemm dtype=bf16 m=8 n=16 k=16";
  std::vector<Context> keeping{open(), open_host(), open(), open_host(), open()};
  const std::vector<Prepared> prepared{keeping[0].prepare(line), keeping[1].prepare(line)};
  hotplan::Graph graph;
  graph.input("a", DType::f32, {8, 8}).output("out", DType::f32, {8, 8});
  graph.add("gemm", {{"a", "a"}, {"b", "a"}, {"out", "out"}});
  const Program program = keeping[4].compile(graph);
  for (Context& context : keeping) call(context);
  keeping[2].freeze();
  keeping[3].freeze();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));  // Theirs would be freed first.

  Context context = open();
  context.prepare(line);
  const Stream busy;
  call(context, {}, {.stream = busy.handle()});
  call(context);
  const std::uint64_t both = context.stats().workspace_bytes;
  EXPECT_TRUE(eventually([&] { return context.stats().workspace_bytes == both / 2; }));
  busy.finish();
  EXPECT_TRUE(eventually([&] { return context.stats().workspace_bytes == 0; }));
  for (std::size_t index = 0; index < keeping.size(); ++index) {
    EXPECT_GT(keeping[index].stats().workspace_bytes, 0) << index;
  }
}

TEST_F(Workspaces, ShortLivedStreamsDoNotPileItUp) {
  Context context = open();
  for (int turn = 0; turn < 500; ++turn) {
    const Stream stream;
    call(context, {}, {.stream = stream.handle()});
    stream.finish();
  }
  EXPECT_LT(ledger().live_allocations, 200);
}

TEST_F(Workspaces, AValidProblemRunsEvenIfThereIsNoMemoryForIt) {
  Context context = open();
  const Stream stream;
  const Product product;
  limit_allocations(1000);
  product.run(context, {.stream = stream.handle()});
  stream.finish();
  EXPECT_TRUE(product.correct());
  stream.begin_capture();
  product.run(context, {.stream = stream.handle()});
  EXPECT_NE(stream.end_capture(), nullptr);
  EXPECT_EQ(paths(context), "1h 0c 1m");

  Context deterministic = open({.deterministic = true});
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "4096", [&] { product.run(deterministic); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "4096",
                         [&] { product.run(context, {.use = "mock/exact"}); }));

  limit_allocations(unbounded);
  product.run(context);
  EXPECT_EQ(last_candidate(), "exact");
}

}  // namespace
}  // namespace hotplan::mock
