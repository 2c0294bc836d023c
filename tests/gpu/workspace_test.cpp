// Scratch memory is never shared by work that may overlap.
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <string>

#include "support/captured_graph.hpp"
#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

constexpr std::int64_t kSize = 64;
constexpr std::int64_t kSplitDepth = 16384;
constexpr const char* kLine = "gemm dtype=f16 m=64 n=64 k=16384 b=transposed bias=1";

/// One of two users of the same plan. Every run has its own output, so none hides a wrong one.
class Tenant {
 public:
  Tenant(float value, int runs)
      : value_(value),
        product_(kSize, kSize, kSplitDepth, value),
        bias_(kSize, 64 * value),
        outs_(runs * kSize * kSize, kNan) {}

  void run(Context& context, int index, const CallOptions& options) const {
    GemmArgs args = product_.args();
    args.bias = bias_.view({kSize});
    args.out = outs_.view({kSize, kSize}, index * kSize * kSize);
    gemm(context, args, options);
  }
  void run_all(Context& context, const CallOptions& options) const {
    for (int index = 0; index * kSize * kSize < outs_.size(); ++index) run(context, index, options);
  }
  testing::AssertionResult correct() const {
    return all_are(outs_.read(), (kSplitDepth + 64) * value_);
  }

 private:
  float value_;
  UniformGemm product_;
  DeviceArray<__half> bias_;
  DeviceArray<__half> outs_;
};

class Scratch : public GpuTest {
 protected:
  static constexpr int kManyRuns = 5000;

  /// Picks a candidate that needs workspace, since the heuristic's first choice may not.
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    for (const CandidateInfo& candidate : context().explain(Problem(kLine))) {
      if (!candidate.refusal.empty()) continue;
      use_ = candidate.provider + "/" + candidate.name;
      needed_ = context().prepare(kLine, on(stream())).workspace_size();
      context().clear();  // Of the workspace that prepare has set aside.
      if (needed_ > 0) return;
    }
    GTEST_SKIP() << "no candidate needs workspace on this GPU";
  }

  CallOptions on(cudaStream_t target) const { return {.stream = target, .use = use_}; }
  std::size_t needed() const { return needed_; }

  void expect_two_threads_stay_apart(cudaStream_t target) {
    const Tenant first(1, kManyRuns);
    const Tenant second(2, kManyRuns);
    const auto work = [&](const Tenant& tenant) {
      tenant.run_all(context(), on(target));
      cuda::check(cudaStreamSynchronize(target), "cudaStreamSynchronize");
    };
    auto other = std::async(std::launch::async, work, std::cref(second));
    work(first);
    other.get();
    EXPECT_TRUE(first.correct());
    EXPECT_TRUE(second.correct());
  }

 private:
  std::string use_;
  std::size_t needed_ = 0;
};

TEST_F(Scratch, HugeRunCountOnTwoStreams) {
  const Tenant first(1, kManyRuns);
  const Tenant second(2, kManyRuns);
  const cuda::PrivateStream other;
  for (int index = 0; index < kManyRuns; ++index) {
    first.run(context(), index, on(stream()));
    second.run(context(), index, on(other.get()));
  }
  EXPECT_TRUE(first.correct());
  EXPECT_TRUE(second.correct());
}

TEST_F(Scratch, HugeRunCountFromTwoThreadsOnOneStream) { expect_two_threads_stay_apart(stream()); }

TEST_F(Scratch, HugeRunCountFromTwoThreadsOnThePerThreadStream) {
  expect_two_threads_stay_apart(cudaStreamPerThread);
}

TEST_F(Scratch, HugeRunCountInTwoGraphsFromOneStreamThatReplayAtOnce) {
  constexpr int kReplays = 10;
  const Tenant first(1, kManyRuns / kReplays);
  const Tenant second(2, kManyRuns / kReplays);
  const CapturedGraph first_graph(stream(), [&] { first.run_all(context(), on(stream())); });
  const CapturedGraph second_graph(stream(), [&] { second.run_all(context(), on(stream())); });
  EXPECT_GT(context().stats().workspace_bytes, 0U);
  const cuda::PrivateStream other;
  for (int replay = 0; replay < kReplays; ++replay) {
    first_graph.launch(stream());
    second_graph.launch(other.get());
    ASSERT_TRUE(first.correct());
    ASSERT_TRUE(second.correct());
  }
}

TEST_F(Scratch, AGraphKeepsItsWorkspaceAfterTheContextIsGone) {
  const Tenant captured(1, 4);
  const CapturedGraph graph(stream(), [&] {
    Context brief({.device = "cuda"});
    captured.run_all(brief, on(stream()));
  });
  const Tenant later(2, 4);
  const cuda::PrivateStream other;
  graph.launch(stream());
  later.run_all(context(), on(other.get()));
  EXPECT_TRUE(captured.correct());
  EXPECT_TRUE(later.correct());
}

TEST_F(Scratch, AStreamMayBeDestroyedWithWorkInFlight) {
  const std::array tenants{Tenant(1, 10), Tenant(2, 10), Tenant(0.5, 10)};
  for (const Tenant& tenant : tenants) {
    const cuda::PrivateStream brief;
    tenant.run_all(context(), on(brief.get()));
  }
  for (const Tenant& tenant : tenants) EXPECT_TRUE(tenant.correct());
  context().clear();
  EXPECT_EQ(context().stats().workspace_bytes, 0U);
}

TEST_F(Scratch, TheCallersWorkspaceIsUsedAtAnyAddressAndNotOverrun) {
  constexpr std::int64_t kGuard = 65;  // In floats; odd, so that the workspace is not aligned.
  const auto floats = static_cast<std::int64_t>((needed() + 3) / 4);
  const DeviceArray<float> memory(kGuard + floats + kGuard, 7);
  const Tenant tenant(1, 2);
  CallOptions options = on(stream());
  options.workspace = {memory.data() + kGuard, needed()};
  tenant.run_all(context(), options);
  EXPECT_TRUE(tenant.correct());
  EXPECT_TRUE(all_are(memory.read(0, kGuard), 7));
  EXPECT_TRUE(all_are(memory.read(kGuard + floats, kGuard), 7));
  EXPECT_EQ(context().stats().workspace_bytes, 0U);
}

TEST_F(Scratch, AnEmptyWorkspaceGetsAPlanThatNeedsNone) {
  const Tenant tenant(1, 2);
  tenant.run_all(context(), {.stream = stream(), .workspace = {nullptr, 0}});
  EXPECT_TRUE(tenant.correct());
  EXPECT_EQ(context().stats().workspace_bytes, 0U);
}

}  // namespace
}  // namespace hotplan::gpu_support
