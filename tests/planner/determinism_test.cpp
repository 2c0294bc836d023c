#include <algorithm>
#include <bit>
#include <cstdlib>
#include <set>
#include <span>
#include <stdexcept>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using History = std::function<void(Context&)>;

class Determinism : public MockTest {
 protected:
  /// Which candidate, built for which m, serves each of some sizes after each history.
  std::set<std::string> choices(bool deterministic) const {
    const std::vector<History> histories{
        [](Context&) {},
        [&](Context& context) { sweep(context, 90, 140); },
        [](Context& context) { context.prepare("gemm dtype=bf16 m=1..101 n=16 k=16"); },
        [](Context& context) { context.prepare("gemm dtype=bf16 m=99,101,104 n=16 k=16"); },
        [](Context& context) { context.prepare("gemm dtype=bf16 m=1..3000 n=16 k=16"); },
        [](Context& context) { context.resize(0); },
        [](Context& context) { context.resize(1); },
    };
    std::set<std::string> all;
    for (const History& history : histories) {
      Context context = open({.deterministic = deterministic, .prepare_budget = 40});
      history(context);
      std::string chosen;
      for (const int m : {101, 104, 99, 1, 2001, 101}) {
        call(context, {.m = m}, {.cache = m != 99});
        chosen += last_candidate() + std::to_string(m_of(script().last_run().planned)) + ' ';
      }
      all.insert(chosen);
    }
    return all;
  }
};

TEST_F(Determinism, ThePlanDoesNotDependOnHistory) {
  Candidate fussy = bucket();
  fussy.accepts = [](const Problem& problem) { return m_of(problem) != 101; };
  for (const std::vector<Candidate>& offered :
       {std::vector{bucket()}, {fussy}, {exact(), family()}, {exact(), bucket(Grade::adequate)}}) {
    script().offer(offered);
    EXPECT_GT(choices(false).size(), 1);
    const std::set<std::string> all = choices(true);
    EXPECT_EQ(all.size(), 1) << ::testing::PrintToString(all);
  }
}

TEST_F(Determinism, BitsDoNotDependOnTheOrderOfEarlierCalls) {
  // Which of the two is offered first depends on the size, as in a vendor's heuristic.
  script().offer({{.name = "backwards",
                   .reach = Reach::bucket,
                   .takes = [](const Problem& problem) { return k_of(problem) % 128 != 0; },
                   .sums_backwards = true},
                  bucket()});
  const Memory a(4096 * sizeof(float));
  const Memory out(sizeof(float));
  for (int at = 0; at < 4096; ++at) a.data<float>()[at] = 1 / static_cast<float>(at + 1);
  const auto bits_after = [&](bool deterministic, std::int64_t first_k) {
    Context context = open({.deterministic = deterministic});
    for (const std::int64_t k : {first_k, std::int64_t{4092}}) {
      gemm(context, {.a = Tensor(a.data<float>(), {1, k}),
                     .b = Tensor(a.data<float>(), {k, 1}),
                     .out = Tensor(out.data<float>(), {1, 1})});
    }
    return std::bit_cast<std::uint32_t>(*out.data<float>());
  };
  EXPECT_NE(bits_after(false, 4092), bits_after(false, 64));
  EXPECT_EQ(bits_after(true, 4092), bits_after(true, 64));
}

TEST_F(Determinism, BitsAreTheSameInProcessesWithOtherTimingsAndOtherEarlierCalls) {
  constexpr std::int64_t kDepth = 4096;
  const Memory in(16 * kDepth * sizeof(float));
  const Memory out(16 * 16 * sizeof(float));
  float* const values = in.data<float>();
  for (int at = 0; at < 16 * kDepth; ++at) values[at] = 1 / static_cast<float>(at + 1);
  std::vector<float> summed_forwards(16 * 16);
  for (std::int64_t at = 0; at < 16 * 16; ++at) {
    for (std::int64_t k = 0; k < kDepth; ++k) {
      summed_forwards[at] += values[(at / 16 * kDepth) + k] * values[(k * 16) + (at % 16)];
    }
  }
  // The death tests below run this in a process each.
  const auto exit_with_0_if_summed_forwards = [&](bool deterministic, double microseconds,
                                                  const std::vector<std::int64_t>& depths) {
    Candidate backwards = timed("backwards", microseconds);
    backwards.sums_backwards = true;
    script().offer({timed("forwards", 400), backwards});
    Context context = open({.tuning = Tuning::exhaustive, .deterministic = deterministic});
    for (const std::int64_t k : depths) {
      gemm(context, {.a = Tensor(values, {16, k}),
                     .b = Tensor(values, {k, 16}),
                     .out = Tensor(out.data<float>(), {16, 16})});
    }
    std::_Exit(std::ranges::equal(summed_forwards, std::span(out.data<float>(), 256)) ? 0 : 1);
  };
  using ::testing::ExitedWithCode;
  EXPECT_EXIT(exit_with_0_if_summed_forwards(false, 200, {kDepth}), ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_0_if_summed_forwards(true, 200, {64, 4000, kDepth}), ExitedWithCode(0), "");
  EXPECT_EXIT(exit_with_0_if_summed_forwards(true, 800, {4000, 64, kDepth}), ExitedWithCode(0), "");
}

TEST_F(Determinism, PrepareStillCoversTheEnvelope) {
  script().offer({bucket()});
  Context context = open({.deterministic = true});
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1..301 n=24 k=40 a=transposed");
  for (int m = 1; m <= 301; ++m) call(context, {.m = m, .n = 24, .k = 40, .a_transposed = true});
  EXPECT_EQ(context.stats().misses, 0);
}

TEST_F(Determinism, AFailedBuildIsAnErrorSinceAnotherPlanWouldGiveOtherBits) {
  script().offer({{.name = "flaky",
                   .on_build = [](const Problem&) { throw std::runtime_error("no memory"); }}});
  Context context = open({.deterministic = true});
  EXPECT_TRUE(fails_with(ErrorCode::provider_failure, "no memory", [&] { call(context); }));
}

}  // namespace
}  // namespace hotplan::mock
