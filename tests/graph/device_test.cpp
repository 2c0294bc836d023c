// Programs on the mock GPU: streams, capture, and plans that change under them.
#include <algorithm>
#include <optional>

#include "graph/graphs.hpp"
#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using ProgramOnDevice = MockTest;
constexpr int kSide = 16;
constexpr int kRows = 8;

/// Three steps that each double.
class Doubling {
 public:
  Doubling(const Program& program, float value) : bindings(program) {
    std::fill_n(w_.data<float>(), kSide * kSide, 2.0F / kSide);
    fill(value);
    bindings.set_size("s", kRows)
        .set_pointer("x", x_.data<float>())
        .set_pointer("w", w_.data<float>())
        .set_pointer("y", y_.data<float>());
  }

  void fill(float value) {
    std::fill_n(x_.data<float>(), kRows * kSide, value);
    std::fill_n(y_.data<float>(), kRows * kSide, test::kNan);
  }
  float result() const { return y_.data<float>()[(kRows * kSide) - 1]; }

  Bindings bindings;

 private:
  Memory x_{4096}, w_{4096}, y_{4096};
};

TEST_F(ProgramOnDevice, StreamsDoNotShareVirtualTensorsAndARunCostsOneEvent) {
  script().offer({needing(512, bucket())});
  const Program program = open().compile(test::chain(3));
  const Stream left;
  const Stream right;
  Doubling one(program, 1);
  Doubling other(program, 3);
  const Ledger before = ledger();
  program.run(one.bindings, {.stream = left.handle()});
  program.run(other.bindings, {.stream = right.handle()});
  EXPECT_EQ(ledger().recorded_events - before.recorded_events, 2);
  EXPECT_EQ(ledger().synchronizations, before.synchronizations);
  finish_together({left.queue(), right.queue()});
  EXPECT_EQ(one.result(), 8);
  EXPECT_EQ(other.result(), 24);
}

TEST_F(ProgramOnDevice, ASampleWaitsForItsRunsBeforeItFreesTheirMemory) {
  script().offer({bucket()});
  const Program program = open().compile(test::chain(3));
  const Stream stream;
  {
    ProgramSample sample(program);
    sample.run({.stream = stream.handle()});
    EXPECT_GT(stream.pending(), 0U);
  }
  EXPECT_EQ(stream.pending(), 0U);
}

TEST_F(ProgramOnDevice, ACapturedRunOutlivesTheProgramAndItsContext) {
  Candidate stateful = bucket();
  stateful.owns_device_state = true;
  script().offer({stateful});
  const Stream stream;
  Memory x(4096), w(4096), y(4096);
  std::fill_n(w.data<float>(), kSide * kSide, 2.0F / kSide);
  stream.begin_capture();
  open()
      .compile(test::chain(3), {.stream = stream.handle()})
      .run({{"x", Tensor(x.data<float>(), {kRows, kSide})},
            {"w", Tensor(w.data<float>(), {kSide, kSide})},
            {"y", Tensor(y.data<float>(), {kRows, kSide})}},
           {.stream = stream.handle()});
  std::optional<Graph> graph = stream.end_capture();
  for (const float value : {1.0F, 5.0F}) {
    std::fill_n(x.data<float>(), kRows * kSide, value);
    stream.replay(*graph);
    stream.finish();
    EXPECT_EQ(*y.data<float>(), 8 * value);
  }
  graph.reset();
  open().clear();
}

TEST_F(ProgramOnDevice, AHotStepIsRefinedAndTheSameBindingsFollow) {
  script().offer({needing(256, exact()), family()});
  Context context = open({.refine_after = {}});
  const Program program = context.compile(test::chain(3));
  Doubling run(program, 1);
  for (int call = 0; call < 20; ++call) program.run(run.bindings);
  context.wait();
  program.run(run.bindings);
  EXPECT_EQ(last_candidate(), "exact");
  EXPECT_EQ(run.result(), 8);
}

TEST_F(ProgramOnDevice, BindingsFollowAPlanThatIsTunedMeanwhile) {
  script().offer({{.name = "slow", .reach = Reach::bucket, .microseconds = [] { return 900.0; }},
                  {.name = "quick", .reach = Reach::bucket, .microseconds = [] { return 300.0; }}});
  Context context = open();
  const Program program = context.compile(test::chain(3));
  Doubling run(program, 1);
  for (int call = 0; call < 3; ++call) program.run(run.bindings);
  EXPECT_EQ(last_candidate(), "slow");
  tune(context, test::chain(3));
  program.run(run.bindings);
  EXPECT_EQ(last_candidate(), "quick");
}

TEST_F(ProgramOnDevice, HostMemoryInTheLastStepIsRefusedBeforeTheFirstRuns) {
  script().offer({bucket()});
  const Program program = open().compile(test::chain(3));
  Doubling run(program, 1);
  std::vector<float> host(kRows * kSide);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "ops[2]",
                         [&] { program.run(run.bindings.set_pointer("y", host.data())); }));
  EXPECT_TRUE(script().record().runs.empty());
}

TEST_F(ProgramOnDevice, ASampleFindsAStepThatIsWrong) {
  script().offer({{.name = "wrong", .reach = Reach::family, .flaw = Flaw::wrong_value}});
  EXPECT_NE(ProgramSample(open().compile(test::chain(3))).check().failure.find("ops[0]: gemm"),
            std::string::npos);
}

}  // namespace
}  // namespace hotplan::mock
