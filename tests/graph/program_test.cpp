// Programs on the CPU, against plain loops in f64.
#include <algorithm>
#include <cmath>
#include <thread>

#include "graph/graphs.hpp"

namespace hotplan::test {
namespace {

constexpr std::int64_t kHeads = 2;
constexpr std::int64_t kDepth = 4;
constexpr std::int64_t kWidth = kHeads * kDepth;

/// rms_norm, a fused product for q, k and v, causal attention on views of it, and a residual.
Graph attention_block() {
  Graph graph;
  graph.size("batch", 1, 3).size("s", 1, 40);
  graph.input("x", kF32, {"batch", "s", kWidth})
      .input("w", kF32, {kWidth, 3 * kWidth})
      .input("p", kF32, {kWidth, kWidth});
  graph.virtual_tensor("normed", kF32, {"batch", "s", kWidth})
      .virtual_tensor("qkv", kF32, {"batch", "s", 3 * kWidth})
      .virtual_tensor("mixed", kF32, {"batch", "s", kWidth})
      .output("y", kF32, {"batch", "s", kWidth});
  const std::vector<Dim> heads{"batch", kHeads, "s", kDepth};
  for (std::int64_t offset = 0; const char* name : {"q", "k", "v"}) {
    graph.view(name, "qkv", heads, {"24 * s", kDepth, 3 * kWidth, 1}, kWidth * offset++);
  }
  graph.view("heads", "mixed", heads, {"8*s", kDepth, kWidth, 1});
  return graph.add("rms_norm", {{"x", "x"}, {"out", "normed"}})
      .add("gemm", {{"a", "normed"}, {"b", "w"}, {"out", "qkv"}})
      .add("attention",
           {{"q", "q"}, {"k", "k"}, {"v", "v"}, {"causal", "top_left"}, {"out", "heads"}})
      .add("gemm", {{"a", "mixed"}, {"b", "p"}, {"c", "x"}, {"beta", 1}, {"out", "y"}});
}

using Matrix = std::vector<std::vector<double>>;

Matrix times(const Matrix& left, const std::vector<float>& right, std::int64_t columns) {
  Matrix product(left.size(), std::vector<double>(columns));
  for (std::size_t row = 0; row < left.size(); ++row) {
    for (std::int64_t at = 0; at < std::ssize(right); ++at)
      product[row][at % columns] += left[row][at / columns] * right[at];
  }
  return product;
}

struct Block {
  Block(std::int64_t batches, std::int64_t length)
      : batch(batches),
        s(length),
        x(random_values(batch * s * kWidth, length)),
        y(x.size(), kNan) {}

  void run(const Program& program, const CallOptions& options = {}) {
    program.run({{"x", Tensor(x.data(), {batch, s, kWidth})},
                 {"w", Tensor(w.data(), {kWidth, 3 * kWidth})},
                 {"p", Tensor(p.data(), {kWidth, kWidth})},
                 {"y", Tensor(y.data(), {batch, s, kWidth})}},
                options);
  }

  Matrix expected(const float* rows) const {
    Matrix normed;
    for (std::int64_t row = 0; row < s; ++row) {
      std::vector<double>& values =
          normed.emplace_back(rows + (row * kWidth), rows + ((row + 1) * kWidth));
      double squares = 0;
      for (const double value : values) squares += value * value / kWidth;
      for (double& value : values) value /= std::sqrt(squares + 1e-5);
    }
    const Matrix qkv = times(normed, w, 3 * kWidth);
    Matrix mixed(s, std::vector<double>(kWidth));
    for (std::int64_t at = 0; at < s * kWidth; ++at) {
      const std::int64_t row = at / kWidth;
      const std::int64_t head = at % kWidth / kDepth * kDepth;
      double total = 0;
      for (std::int64_t key = 0; key <= row; ++key) {
        double score = 0;
        for (std::int64_t dim = head; dim < head + kDepth; ++dim)
          score += qkv[row][dim] * qkv[key][kWidth + dim];
        total += std::exp(score / 2);
        mixed[row][at % kWidth] += std::exp(score / 2) * qkv[key][(2 * kWidth) + (at % kWidth)];
      }
      mixed[row][at % kWidth] /= total;
    }
    return times(mixed, p, kWidth);
  }

  bool correct() const {
    bool all = true;
    for (std::int64_t first = 0; first < std::ssize(x); first += s * kWidth) {
      const Matrix wanted = expected(&x[first]);
      for (std::int64_t at = 0; at < s * kWidth; ++at) {
        all = all &&
              std::abs(y[first + at] - (wanted[at / kWidth][at % kWidth] + x[first + at])) < 1e-4;
      }
    }
    return all;
  }

  std::int64_t batch, s;
  std::vector<float> x, y;
  std::vector<float> w = random_values(kWidth * 3 * kWidth, 100);
  std::vector<float> p = random_values(kWidth * kWidth, 101);
};

TEST(Program, RunsAtEverySizeInRangeAndBuildsNothing) {
  Context context = cpu();
  const Program program = context.compile(attention_block());
  const Stats compiled = context.stats();
  for (std::int64_t point = 0; point < 3 * 40; ++point) {
    Block block(1 + (point / 40), 1 + (point % 40));
    block.run(program);
    ASSERT_TRUE(block.correct()) << block.batch << " x " << block.s;
  }
  EXPECT_EQ(context.stats().builds, compiled.builds);
  EXPECT_EQ(context.stats().queries, compiled.queries);
}

TEST(Program, ServesManyThreadsAndOutlivesItsContext) {
  const Program program = cpu().compile(attention_block());
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int call = 0; call < 30; ++call) {
        Block block(1 + (call % 3), 1 + ((7 * call + thread) % 40));
        block.run(program);
        EXPECT_TRUE(block.correct());
      }
    });
  }
}

TEST(Program, StaysInsideTheCallersWorkspaceAtAnyAddress) {
  Context context = cpu();
  const Program program = context.compile(attention_block());
  std::vector<char> memory(program.workspace_size() + 2, 'g');
  Block block(3, 40);
  block.run(program, {.workspace = {&memory[1], program.workspace_size()}});
  EXPECT_TRUE(block.correct());
  EXPECT_EQ(memory.front(), 'g');
  EXPECT_EQ(memory.back(), 'g');
  EXPECT_EQ(context.stats().workspace_bytes + context.stats().misses, 0U);
  EXPECT_TRUE(is_rejected("the virtual tensors alone need",
                          [&] { block.run(program, {.workspace = {&memory[1], 100}}); }));
}

TEST(Program, VirtualTensorsWhoseLivesDoNotMeetShareMemory) {
  Context context = cpu();
  const auto bytes = [&](int steps) { return context.compile(chain(steps)).workspace_size(); };
  EXPECT_EQ(bytes(3) - bytes(2), 40 * 16 * sizeof(float));
  EXPECT_EQ(bytes(12), bytes(3));
}

TEST(Program, BindingsFollowEveryChangeOfPointerSizeAndStrides) {
  const Program program = cpu().compile(chain(2, 2));
  const std::vector<float> doubling{2, 0, 0, 2};
  const std::vector<float> first{1, 2, 3, 4};
  const std::vector<float> second{5, 6, 7, 8};
  std::vector<float> y(4, 0);
  Bindings bindings(program);
  bindings.set_pointer("w", doubling.data())
      .set_pointer("y", y.data())
      .set_pointer(program.slot("x"), first.data());
  program.run(bindings.set_size("s", 1));
  EXPECT_EQ(y, (std::vector<float>{4, 8, 0, 0}));
  program.run(bindings.set_pointer("x", second.data()));
  EXPECT_EQ(y, (std::vector<float>{20, 24, 0, 0}));
  program.run(bindings.unset("s").set_tensor("x", Tensor(first.data(), {2, 2}).transposed()));
  EXPECT_EQ(y, (std::vector<float>{4, 12, 8, 16}));
}

TEST(Program, ARestartFromItsOwnPlansAsksNoProvider) {
  const std::vector<std::byte> plans = cpu().compile(attention_block()).serialize();
  Context restarted = cpu();
  restarted.load(plans);
  const Program program = restarted.compile(attention_block());
  Block block(2, 19);
  block.run(program);
  EXPECT_TRUE(block.correct());
  EXPECT_EQ(restarted.stats().queries, 0U);
}

TEST(Program, SizesTooManyToVisitAreCoveredAllTheSame) {
  Graph graph;
  graph.size("batch", 1, 300)
      .size("s", 1, 3000)
      .input("x", kF32, {"batch*s", 1})
      .output("y", kF32, {"batch*s", 1});
  Context context = cpu();
  const Program program = context.compile(graph.add("rms_norm", {{"x", "x"}, {"out", "y"}}));
  ProgramSample sample(program);
  std::mt19937 random(1);
  for (int call = 0; call < 40; ++call) {
    sample.bindings()
        .set_size("batch", 1 + static_cast<int>(random() % 300))
        .set_size("s", 1 + static_cast<int>(random() % 3000));
    sample.run();
  }
  EXPECT_EQ(context.stats().misses, 0U);
}

TEST(Program, TheShippedGpt2BlockPassesItsCheck) {
  Graph graph = Graph::load(HOTPLAN_WORKLOADS "/gpt2-block.json");
  const Program program = cpu().compile(graph.set_range("s", 1, 20).set_range("batch", 1, 2));
  const CheckResult result = ProgramSample(program).check();
  EXPECT_EQ(result.failure, "");
  EXPECT_GT(result.compared, 1000U);
}

}  // namespace
}  // namespace hotplan::test
