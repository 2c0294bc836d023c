// What a context does with the plans that an earlier one saved.
#include <algorithm>
#include <atomic>

#include "support/continental_locale.hpp"
#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

using Work = std::function<void(Context&)>;

Candidate slow_to_build(const char* saved_form = "compiled") {
  Candidate candidate = timed("exact", 10, Reach::exact);
  candidate.saved_form = saved_form;
  return candidate;
}

class Restart : public FileTest {
 protected:
  void SetUp() override {
    FileTest::SetUp();
    script().offer({timed("x", 300), timed("y", 200), timed("z", 100)});
  }
  void save_after(const Work& work, Tuning tuning = Tuning::exhaustive) const {
    Context context = open({.tuning = tuning});
    settle(context, [&] { work(context); });
    context.save(file);
  }
  void save_exact_plan() const {
    script().offer({slow_to_build(), family()});
    Context context = open();
    context.prepare(gemm_problem(args_of({})));
    context.save(file);
  }
  void expect_no_planning(const Work& before, const Work& after) const {
    for (const Tuning first : {Tuning::off, Tuning::incremental, Tuning::exhaustive}) {
      std::filesystem::remove(file);
      save_after(before, first);
      const Bytes saved = read_bytes(file);
      for (const Tuning second : {Tuning::off, first}) {
        SCOPED_TRACE(::testing::Message() << "tuning " << static_cast<int>(first) << ", then "
                                          << static_cast<int>(second));
        Context context = open({.plan_file = file, .tuning = second});
        after(context);
        context.wait();
        after(context);
        EXPECT_EQ(context.stats().queries, 0);
        EXPECT_EQ(context.stats().trials, 0);
        EXPECT_EQ(last_candidate(), first == Tuning::off ? "x" : "z");
        context.save(file);
        EXPECT_TRUE(read_bytes(file) == saved);
      }
    }
  }

  const Work one_call = [this](Context& context) { call(context); };
  const Work up = [this](Context& context) { sweep(context, 97, 115); };
  const Work down = [this](Context& context) {
    for (int m = 115; m >= 97; --m) call(context, {.m = m});
  };
};

TEST_F(Restart, AnExactProblemNeedsNoPlanning) { expect_no_planning(one_call, one_call); }

TEST_F(Restart, LearnedBucketsNeedNoPlanningInAnyOrder) {
  expect_no_planning(up, down);
  expect_no_planning(down, up);
}

TEST_F(Restart, ABucketThatWasFirstAnExactProblemNeedsNoPlanning) {
  expect_no_planning(
      [&](Context& context) {
        for (const int m : {104, 99}) call(context, {.m = m});
      },
      [&](Context& context) { call(context, {.m = 99}); });
}

TEST_F(Restart, PreparedBucketsNeedNoPlanningWithOrWithoutPrepare) {
  const Work prepared = [&](Context& context) {
    const Prepared held = context.prepare("gemm dtype=f32 m=97..115 n=16 k=16");
    up(context);
  };
  expect_no_planning(prepared, prepared);
  expect_no_planning(prepared, down);
}

TEST_F(Restart, AShapeAgnosticPlanNeedsNoPlanning) {
  script().offer({timed("x", 300, Reach::family), timed("z", 100, Reach::family)});
  expect_no_planning(up, down);
}

TEST_F(Restart, AnUntunedEntryIsTunedAtItsFirstCall) {
  save_after(up, Tuning::off);
  Context context = open({.plan_file = file, .tuning = Tuning::exhaustive});
  for (const int m : {97, 107}) {
    call(context, {.m = m});
    EXPECT_EQ(served().back(), "z");
  }
}

TEST_F(Restart, ASerializedPlanIsRestoredOnTheWorkerWhileAStandInServes) {
  save_exact_plan();
  std::atomic<bool> may_build{false};
  Candidate held_up = slow_to_build();
  held_up.on_build = [&](const Problem&) { may_build.wait(false); };
  script().offer({held_up, family()});
  Context context = open({.plan_file = file});
  call(context);
  call(context);
  EXPECT_EQ(last_candidate(), "family");
  may_build = true;
  may_build.notify_all();
  context.wait();
  call(context);
  EXPECT_EQ(last_candidate(), "exact");
  const Build build = script().record().builds.back();
  EXPECT_TRUE(build.from_saved_form);
  EXPECT_NE(build.thread, std::this_thread::get_id());
  EXPECT_EQ(context.stats().queries, 0);
}

TEST_F(Restart, APlanThatDoesNotRestoreIsRebuiltAndSavedAnew) {
  save_exact_plan();
  script().offer({slow_to_build("compiled differently"), family()});
  for (const bool restores : {false, true}) {
    Context context = open({.plan_file = file});
    settle(context, [&] { call(context); });
    EXPECT_EQ(last_candidate(), "exact");
    EXPECT_EQ(script().record().builds.back().from_saved_form, restores);
    EXPECT_EQ(context.stats().queries, 0);
    context.save(file);
  }
}

TEST_F(Restart, AChoiceIsFoundByNameOrIsACountedMiss) {
  save_after(one_call);
  const auto outcome = [&](const std::vector<Candidate>& offered) {
    script().offer(offered);
    Context context = open();
    const std::string loaded = counts(context.load(file));
    call(context);
    return loaded + ", " + last_candidate() + ", stale " +
           std::to_string(context.stats().stale_decisions);
  };
  EXPECT_EQ(outcome({timed("z", 1), timed("x", 1), timed("y", 1)}), "2l 0f 0d, z, stale 0");
  EXPECT_EQ(outcome({timed("y", 1), timed("z", 1), timed("x", 1)}), "2l 0f 0d, z, stale 0");
  EXPECT_EQ(outcome({timed("x", 1), timed("y", 1)}), "2l 0f 0d, x, stale 1");
  set_device_model("Another GPU");
  EXPECT_EQ(outcome({timed("y", 1), timed("z", 1)}), "0l 2f 0d, y, stale 0");
}

TEST_F(Restart, LoadingReplacesAPlanThatIsInUse) {
  save_after(one_call);
  Context context = open();
  call(context);
  context.load(file);
  call(context);
  EXPECT_EQ(last_candidate(), "z");
}

TEST_F(Restart, ASavedChoiceAssumesNoAlignment) {
  Candidate aligned = timed("aligned", 1);
  aligned.takes = [](const Problem& problem) {
    return std::ranges::all_of(problem.operands,
                               [](const hotplan_layout& one) { return one.alignment == 16; });
  };
  const Memory memory(5 << 14);
  const auto shifting = [&](Context& context, int shifted) {
    const auto at = [&](int slot) -> void* {
      return memory.data() + (slot << 14) + (slot == shifted ? 2 : 0);
    };
    const auto matrix = [&](int slot) { return Tensor(at(slot), DType::f16, {64, 64}); };
    gemm(context, {.a = matrix(0),
                   .b = matrix(1),
                   .c = matrix(2),
                   .bias = Tensor(at(3), DType::f16, {64}),
                   .out = matrix(4),
                   .beta = 1});
    return last_candidate();
  };
  script().offer({aligned, timed("any", 300)});
  save_after([&](Context& context) { shifting(context, -1); }, Tuning::off);
  Context context = open({.plan_file = file});
  EXPECT_EQ(shifting(context, -1), "aligned");
  for (int slot = 0; slot < 5; ++slot) EXPECT_EQ(shifting(context, slot), "any");
}

TEST_F(Restart, TheLocaleDoesNotReachTheFile) {
  const std::string line = "gemm dtype=f32 m=2 n=4096 k=2 alpha=1.5e-05";
  {
    const test::ContinentalLocale locale;
    save_after([&](Context& context) { context.prepare(line); });
  }
  EXPECT_EQ(list_plan_file(file).entries.at(0).line, line);
  Context context = open({.plan_file = file});
  context.prepare(line);
  EXPECT_EQ(context.stats().restored, 1);
  EXPECT_EQ(context.stats().queries, 0);
}

class DeterministicRestart : public Restart {
 protected:
  /// Which candidate, built for which m, serves each size.
  std::string choices(const std::vector<int>& earlier, std::size_t capacity = 1024) const {
    Context context = open({.capacity = capacity, .plan_file = file, .deterministic = true});
    for (const int m : earlier) call(context, {.m = m});
    std::string chosen;
    for (const int m : {97, 99, 104, 107, 200}) {
      call(context, {.m = m});
      chosen += last_candidate() + std::to_string(m_of(script().last_run().planned)) + ' ';
    }
    return chosen;
  }
  void expect_always(const std::string& expected) const {
    for (const std::size_t capacity : {0, 1, 1024}) {
      EXPECT_EQ(choices({}, capacity), expected);
      EXPECT_EQ(choices({200, 112, 104, 99, 97, 300}, capacity), expected);
    }
  }
};

TEST_F(DeterministicRestart, FollowsThePlanFileWhateverTheCallOrder) {
  save_after(up);
  expect_always("z97 z104 z104 z112 x208 ");
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "deterministic",
                         [&] { open({.deterministic = true}).load(file); }));
}

TEST_F(DeterministicRestart, AStaleEntryDoesNotMakeTheOrderMatter) {
  save_after(up);
  script().offer({timed("x", 300)});
  expect_always("x97 x104 x104 x112 x208 ");
}

TEST_F(DeterministicRestart, TheBitsDoNotDependOnWhichCandidateIsFaster) {
  const Memory in(16 * 4096 * sizeof(float));
  const Memory out(16 * 16 * sizeof(float));
  for (int at = 0; at < 16 * 4096; ++at) in.data<float>()[at] = 1 / static_cast<float>(at + 1);
  const auto bits = [&](bool deterministic, double microseconds) {
    Candidate backwards = timed("backwards", microseconds);
    backwards.sums_backwards = true;
    script().offer({timed("forwards", 400), backwards});
    Context context = open({.tuning = Tuning::exhaustive, .deterministic = deterministic});
    gemm(context, {.a = Tensor(in.data<float>(), {16, 4096}),
                   .b = Tensor(in.data<float>(), {4096, 16}),
                   .out = Tensor(out.data<float>(), {16, 16})});
    return std::vector(out.data<std::uint32_t>(), out.data<std::uint32_t>() + 256);
  };
  EXPECT_NE(bits(false, 200), bits(false, 800));
  EXPECT_EQ(bits(true, 200), bits(true, 800));
}

}  // namespace
}  // namespace hotplan::mock
