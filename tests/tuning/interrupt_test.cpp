#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <latch>

#include "plugin/graphs.hpp"
#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

using Interrupt = FileTest;

constexpr const char* kLine = "gemm m=1..12 n=16 k=16";

TEST_F(Interrupt, TuningStopsBetweenPlansAndResumesWithoutRepeating) {
  script().offer({timed("slow", 300), timed("fast", 100)});
  const CallOptions tuned{.tuning = Tuning::exhaustive};
  const std::array<std::function<void(Context&)>, 2> ways{
      [&](Context& context) { context.prepare(kLine, tuned); },
      [&](Context& context) { tune(context, std::array{Envelope(kLine)}); }};
  for (const auto& way : ways) {
    Context whole = open();
    way(whole);
    Context stopped = open();
    {
      const InterruptScope scope([&] { return stopped.stats().trials > 0; });
      EXPECT_TRUE(fails_with(ErrorCode::interrupted, "interrupted", [&] { way(stopped); }));
    }
    EXPECT_EQ(stopped.stats().trials, 2 * 8);
    EXPECT_EQ(stopped.stats().pinned, 0);
    way(stopped);
    EXPECT_EQ(stopped.stats().trials, whole.stats().trials);
  }
}

TEST_F(Interrupt, CompileStopsButACallAndOtherThreadsDoNot) {
  script().offer({bucket()});
  Context context = open();
  const InterruptScope scope([] { return true; });
  EXPECT_TRUE(fails_with(ErrorCode::interrupted, "interrupted",
                         [&] { context.compile(test::product_graph()); }));
  call(context);
  on_threads(1, [&](int) { EXPECT_GT(context.prepare(kLine).plan_count(), 0); });
  {
    const InterruptScope inner([] { return false; });
    EXPECT_GT(context.prepare(kLine).plan_count(), 0);
  }
  EXPECT_TRUE(fails_with(ErrorCode::interrupted, "interrupted", [&] { context.prepare(kLine); }));
}

TEST_F(Interrupt, WaitingForTheWorkerStops) {
  std::latch may_end(1);
  Candidate stuck = timed("stuck", 100);
  stuck.on_build = [&](const Problem&) { may_end.wait(); };
  script().offer({timed("slow", 300), stuck});
  Context context = open({.tuning = Tuning::incremental});
  call(context);
  const InterruptScope scope([] { return true; });
  EXPECT_TRUE(fails_with(ErrorCode::interrupted, "interrupted", [&] { context.wait(); }));
  may_end.count_down();
}

TEST_F(Interrupt, WaitingForAFilesLockStops) {
  script().offer({exact()});
  Context context = open();
  call(context);
  const int lock = ::open((file.native() + ".lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600);
  ASSERT_EQ(flock(lock, LOCK_EX), 0);
  const InterruptScope scope([] { return true; });
  EXPECT_TRUE(fails_with(ErrorCode::interrupted, ".lock", [&] { context.save(file); }));
  close(lock);
  context.save(file);
  EXPECT_EQ(candidates_in(file), Names{"exact"});
}

}  // namespace
}  // namespace hotplan::mock
