#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support/host_array.hpp"

namespace hotplan::test {
namespace {

double activated(Activation activation, double x) {
  switch (activation) {
    case Activation::relu:
      return x > 0 ? x : 0;
    case Activation::gelu_tanh:
      return x / (1 + std::exp(-1.5957691216057308 * (x + (0.044715 * std::pow(x, 3)))));
    case Activation::gelu:
      return x * (1 + std::erf(x * std::sqrt(0.5))) / 2;
    case Activation::silu:
      return x * (1 + std::tanh(x / 2)) / 2;
    default:
      return x;
  }
}

/// One call with random sizes, layouts, broadcasting and epilogue.
template <class T>
class RandomCall {
 public:
  explicit RandomCall(unsigned seed) : random_(seed) {
    for (auto dims = random_() % 4; dims > 0; --dims) batch_.push_back(pick({1, 2, 3}));
  }

  void run_and_check(Context& context, double tolerance) {
    const std::int64_t m = pick({1, 2, 5, 17, 40});
    const std::int64_t n = pick({1, 3, 8, 33});
    const std::int64_t k = pick({0, 1, 4, 19, 70});
    HostArray<T> a = input(batched(m, k));
    HostArray<T> b = input(batched(k, n));
    HostArray<T> bias = input({n});
    Index out_sizes = batch_;
    out_sizes.insert(out_sizes.end(), {m, n});
    auto out = HostArray<T>::in_random_layout(out_sizes, random_);
    const bool in_place = pick({0, 0, 1}) == 1;
    if (in_place) out.randomize(random_);
    HostArray<T> c = in_place ? out : input(batched(pick({1, m, m}), pick({1, n, n})));

    GemmArgs args{.a = a.tensor(), .b = b.tensor(), .out = out.tensor(), .alpha = 1.25};
    args.activation = static_cast<Activation>(pick({0, 0, 1, 2, 3, 4}));
    if (pick({0, 1}) == 1) args.bias = bias.tensor();
    if (in_place || pick({0, 1}) == 1) {
      args.c = in_place ? args.out : c.tensor();
      args.beta = -0.75;
    }
    const Problem problem = gemm_problem(args);
    SCOPED_TRACE(problem.line());
    EXPECT_TRUE(Problem(problem.line()) == problem);
    gemm(context, args);

    std::ptrdiff_t elements = 0;
    for_each_index(out_sizes, [&](const Index& index) {
      double sum = 0;
      Index in_a = index;
      Index in_b = index;
      for (std::int64_t at = 0; at < k; ++at) {
        in_a.back() = in_b[index.size() - 2] = at;
        sum += static_cast<double>(a.at(in_a)) * b.at(in_b);
      }
      sum = (args.alpha * sum) + (args.c ? args.beta * c.at(index) : 0) +
            (args.bias ? bias.at(index) : 0);
      ASSERT_NEAR(out.at(index), activated(args.activation, sum), tolerance);
      ++elements;
    });
    EXPECT_EQ(std::ranges::count_if(out.memory(), [](T x) { return !std::isnan(x); }), elements);
  }

 private:
  std::int64_t pick(const Index& choices) { return choices[random_() % choices.size()]; }

  /// Drops some leading batch dimensions, and makes some others 1.
  Index batched(std::int64_t rows, std::int64_t columns) {
    Index sizes = batch_;
    while (!sizes.empty() && pick({0, 0, 1}) == 1) sizes.erase(sizes.begin());
    for (std::int64_t& size : sizes) size = pick({1, size, size, size});
    sizes.insert(sizes.end(), {rows, columns});
    return sizes;
  }

  HostArray<T> input(const Index& sizes) {
    auto array = HostArray<T>::in_random_layout(sizes, random_);
    array.randomize(random_);
    return array;
  }

  std::mt19937 random_;
  Index batch_;
};

void check_random_calls(Context& context) {
  for (unsigned seed = 0; seed < 400 && !testing::Test::HasFailure(); ++seed) {
    RandomCall<float>(seed).run_and_check(context, 2e-5);
    RandomCall<double>(seed + 1000).run_and_check(context, 1e-13);
  }
}

TEST(Gemm, MatchesADirectSumOnRandomCalls) {
  Context context({.device = "cpu"});
  check_random_calls(context);
}

TEST(Gemm, MatchesADirectSumOnBucketsAlone) {
  Context context({.device = "cpu", .deterministic = true});
  check_random_calls(context);
}

TEST(Gemm, MatchesADirectSumOnTheGeneralPath) {
  Context context({.device = "cpu"});
  context.freeze();
  check_random_calls(context);
}

TEST(Gemm, DoesNotReadCWhenBetaIsZero) {
  Context context({.device = "cpu"});
  const std::vector<float> ones(21, 1);
  std::vector<float> c(35, std::nanf(""));
  std::vector<float> out(35, std::nanf(""));
  GemmArgs args{.a = Tensor(ones.data(), {5, 3}),
                .b = Tensor(ones.data(), {3, 7}),
                .c = Tensor(c.data(), {5, 7}),
                .out = Tensor(out.data(), {5, 7})};
  gemm(context, args);
  EXPECT_EQ(out, std::vector<float>(35, 3));
  std::ranges::fill(c, 1.0F);
  args.beta = 1;
  gemm(context, args);
  EXPECT_EQ(out, std::vector<float>(35, 4));
  EXPECT_EQ(context.stats().builds, 1) << "a new scalar needs no new plan";
}

// A thread remembers what it has validated, which must never stand in for another call.
TEST(Gemm, CallsThatDifferInOneArgumentHaveDifferentProblems) {
  alignas(16) std::array<float, 64> memory{};
  const Tensor square(memory.data(), {2, 2});
  const GemmArgs base{.a = square, .b = square, .c = square, .out = Tensor(&memory[32], {2, 2})};
  std::vector<std::pair<GemmArgs, CallOptions>> calls(11, {base, {}});
  calls[1].first.a = square.transposed();
  calls[2].first.b = Tensor(&memory[1], {2, 2});
  calls[3].first.c = base.out;
  calls[4].first.c = {};
  calls[5].first.activation = Activation::relu;
  calls[6].second.tag = 1;
  calls[7].second.tf32 = true;
  calls[8].second.use = "cpu/candidate1";
  calls[9].second.use = "cpu/candidate2";
  calls[10].second.workspace_limit = 0;
  std::set<std::string> lines;
  for (int round = 0; round < 2; ++round) {
    for (const auto& [args, options] : calls) lines.insert(gemm_problem(args, options).line());
    EXPECT_EQ(lines.size(), calls.size());
  }
}

TEST(Gemm, AnEmptyOutputNeedsNoMemoryAndNoPlan) {
  Context context({.device = "cpu"});
  gemm(context, {.a = Tensor(nullptr, DType::f32, {0, 4}),
                 .b = Tensor(nullptr, DType::f32, {4, 4}),
                 .out = Tensor(nullptr, DType::f32, {0, 4})});
  EXPECT_EQ(context.stats().queries, 0);
}

// Known bit patterns, which the reference's own conversions cannot have produced.
TEST(Gemm, Rounds16BitResultsOnceAndToTheNearest) {
  struct Case {
    DType dtype;
    std::uint16_t one;
    std::uint16_t quarter_step;
  };
  Context context({.device = "cpu"});
  for (const auto& [dtype, one, quarter_step] :
       {Case{DType::f16, 0x3C00, 0x0C00}, Case{DType::bf16, 0x3F80, 0x3B00}}) {
    const std::array a{one, quarter_step, quarter_step, quarter_step};
    const std::array b{one, one, one, one};
    std::uint16_t out = 0xFFFF;
    gemm(context, {.a = Tensor(a.data(), dtype, {1, 4}),
                   .b = Tensor(b.data(), dtype, {4, 1}),
                   .out = Tensor(&out, dtype, {1, 1})});
    EXPECT_EQ(out, one + 1) << to_string(dtype);
  }
}

}  // namespace
}  // namespace hotplan::test
