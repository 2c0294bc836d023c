#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>
#include <omp.h>

#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <random>

#include "support/continental_locale.hpp"
#include "support/typed_copy.hpp"

namespace hotplan::test {
namespace {

/// An operand of any type. It is full of NaN until it is given values.
struct Operand {
  Operand(HostArray<float> values, DType dtype) : array(std::move(values)), copy(array, dtype) {}
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;
  ~Operand() = default;

  /// In row-major order.
  std::vector<double> values() {
    std::vector<double> all;
    for_each_index(array.sizes(), [&](const Index& index) { all.push_back(copy.at(index)); });
    return all;
  }
  Tensor tensor() { return copy.tensor(); }

  HostArray<float> array;
  TypedCopy copy;
};

struct Statistics {
  explicit Statistics(const std::vector<double>& values, bool centred = true) {
    const auto count = static_cast<double>(values.size());
    if (centred) mean = std::reduce(values.begin(), values.end()) / count;
    for (const double value : values) variance += (value - mean) * (value - mean) / count;
  }

  double mean = 0;
  double variance = 0;
};

enum class Order : std::uint8_t { row_major, channels_last, random };

class Norms : public testing::TestWithParam<DType> {
 public:
  HostArray<float> blank(const Index& sizes) {
    if (order == Order::random) return HostArray<float>::in_random_layout(sizes, random);
    Index dims(sizes.size());
    std::iota(dims.rbegin(), dims.rend(), 0);
    if (order == Order::channels_last && dims.size() > 2) {
      std::rotate(dims.begin(), dims.end() - 2, dims.end() - 1);
    }
    Index strides(sizes.size());
    std::int64_t stride = 1;
    for (const std::int64_t dim : dims) strides[dim] = std::exchange(stride, stride * sizes[dim]);
    return {sizes, strides};
  }

  /// Uniform within 1 of `mean`.
  Operand input(const Index& sizes, DType dtype, float mean = 0) {
    HostArray<float> array = blank(sizes);
    array.randomize(random);
    for_each_index(sizes, [&](const Index& index) { array.at(index) += mean; });
    return {std::move(array), dtype};
  }
  Operand output(const Index& sizes) { return {blank(sizes), GetParam()}; }
  DType either_type() { return random() % 2 == 0 ? GetParam() : DType::f32; }

  /// Within one rounding to `dtype`, and what sums in f32 cost.
  static void expect_close(const std::vector<double>& actual, const std::vector<double>& expected,
                           DType dtype) {
    const double unit = dtype == DType::bf16 ? 0x1p-8 : dtype == DType::f16 ? 0x1p-11 : 0x1p-22;
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      ASSERT_NEAR(actual[i], expected[i], unit * std::abs(expected[i]) + 1e-5) << "element " << i;
    }
  }

  static std::vector<double> normalized_rows(const std::vector<double>& sums, bool centred,
                                             const std::vector<double>& weight,
                                             const std::vector<double>& bias) {
    std::vector<double> expected;
    for (auto start = sums.begin(); start != sums.end(); start += std::ssize(weight)) {
      const std::vector<double> row(start, start + std::ssize(weight));
      const Statistics of_row(row, centred);
      for (std::size_t i = 0; i < row.size(); ++i) {
        const double standard = (row[i] - of_row.mean) / std::sqrt(of_row.variance + kEpsilon);
        expected.push_back(standard * weight[i] + (centred ? bias[i] : 0));
      }
    }
    return expected;
  }

  void check_rows(const Index& sizes, float mean = 0) {
    SCOPED_TRACE(testing::PrintToString(sizes));
    Operand x = input(sizes, GetParam(), mean);
    Operand weight = input({sizes.back()}, either_type());
    Operand bias = input({sizes.back()}, either_type());
    for (const bool centred : {true, false}) {
      Operand out = output(sizes);
      normalize_rows(
          centred,
          {.x = x.tensor(), .weight = weight.tensor(), .bias = bias.tensor(), .out = out.tensor()});
      expect_close(out.values(),
                   normalized_rows(x.values(), centred, weight.values(), bias.values()),
                   GetParam());
    }
  }

  void normalize_rows(bool centred, LayerNormArgs args) {
    args.epsilon = kEpsilon;
    if (centred) return layer_norm(context, args);
    rms_norm(context, {args.x, args.weight, args.residual, args.sum_out, args.out, args.epsilon});
  }

  /// Returns the output.
  std::vector<double> check_batch(const Index& sizes, bool training, float mean = 0,
                                  bool in_place = false) {
    SCOPED_TRACE(testing::PrintToString(sizes) + (training ? " training" : ""));
    constexpr double kMomentum = 0.25;
    const DType dtype = either_type();
    Operand x = input(sizes, GetParam(), mean);
    Operand running_mean = input({sizes[1]}, dtype, mean);
    Operand running_var = input({sizes[1]}, dtype, 1.5F);
    Operand weight = input({sizes[1]}, either_type());
    Operand bias = input({sizes[1]}, either_type());
    Operand apart = output(sizes);
    Operand& out = in_place ? x : apart;

    std::vector<double> means = running_mean.values();
    std::vector<double> variances = running_var.values();
    std::vector<double> next_means = means;
    std::vector<double> next_variances = variances;
    std::vector<std::vector<double>> channels(training ? sizes[1] : 0);
    for_each_index(sizes, [&](const Index& index) {
      if (training) channels[index[1]].push_back(x.copy.at(index));
    });
    for (std::size_t c = 0; c < channels.size(); ++c) {
      const Statistics batch(channels[c]);
      const auto count = static_cast<double>(channels[c].size());
      next_means[c] = std::lerp(means[c], batch.mean, kMomentum);
      next_variances[c] = std::lerp(variances[c], batch.variance * count / (count - 1), kMomentum);
      means[c] = batch.mean;
      variances[c] = batch.variance;
    }
    std::vector<double> expected;
    for_each_index(sizes, [&](const Index& index) {
      const std::int64_t c = index[1];
      const double standard = (x.copy.at(index) - means[c]) / std::sqrt(variances[c] + kEpsilon);
      expected.push_back(standard * weight.copy.at({c}) + bias.copy.at({c}));
    });

    batch_norm(context, {x.tensor(), running_mean.tensor(), running_var.tensor(), weight.tensor(),
                         bias.tensor(), out.tensor(), training, kMomentum, kEpsilon});
    std::vector<double> actual = out.values();
    expect_close(actual, expected, GetParam());
    expect_close(running_mean.values(), next_means, dtype);
    expect_close(running_var.values(), next_variances, dtype);
    return actual;
  }

  static constexpr double kEpsilon = 0.01;
  Context context{{.device = "cpu"}};
  std::mt19937 random{5};
  Order order = Order::row_major;
};

INSTANTIATE_TEST_SUITE_P(Type, Norms, testing::Values(DType::f32, DType::f16, DType::bf16),
                         [](const auto& param) { return to_string(param.param); });

TEST_P(Norms, RowsOfAnyRankAndWidth) {
  for (const Index& sizes :
       {Index{1}, {77}, {5, 1}, {130, 15}, {3, 16}, {2, 3, 129}, {5, 4133}, {100, 768}}) {
    check_rows(sizes);
  }
}

TEST_P(Norms, RowsInAnyLayout) {
  order = Order::random;
  for (std::int64_t width = 1; width < 100; width += 3) check_rows({3, 4, width});
}

TEST_P(Norms, StayAccurateBesideALargeMean) {
  const float mean = GetParam() == DType::f32 ? 1e5F : 50.F;
  check_rows({3, 5000}, mean);
  for (const Order each : {Order::row_major, Order::channels_last}) {
    order = each;
    check_batch({3, 19, 900}, true, mean);
    check_batch({3, 19, 9}, false, mean);
  }
}

TEST_P(Norms, AddTheResidualFirstWhereverTheOutputsLie) {
  const Index sizes{6, 101};
  // Indices into `operands` for sum_out and out.
  for (const auto& [sum_at, out_at] : {std::pair{2, 3}, {1, 0}, {0, 1}, {2, 0}, {0, 3}}) {
    for (const bool centred : {true, false}) {
      std::array<Operand, 4> operands{input(sizes, GetParam()), input(sizes, GetParam()),
                                      output(sizes), output(sizes)};
      std::vector<double> sums = operands[0].values();
      std::ranges::transform(sums, operands[1].values(), sums.begin(), std::plus{});
      Operand without_sum = output(sizes);
      LayerNormArgs args{
          .x = operands[0].tensor(), .residual = operands[1].tensor(), .out = without_sum.tensor()};
      normalize_rows(centred, args);
      args.sum_out = operands[sum_at].tensor();
      args.out = operands[out_at].tensor();
      normalize_rows(centred, args);

      const std::vector<double> rounded = operands[sum_at].values();
      expect_close(rounded, sums, GetParam());
      expect_close(operands[out_at].values(),
                   normalized_rows(rounded, centred, std::vector(101, 1.0), std::vector(101, 0.0)),
                   GetParam());
      EXPECT_EQ(without_sum.values(), operands[out_at].values());
    }
  }
}

TEST_P(Norms, ANanInAWeightReachesItsColumnAlone) {
  std::vector<float> weight(64, 1);
  weight[3] = std::bit_cast<float>(0x7fffffff);
  Operand x = input({2, 64}, GetParam());
  rms_norm(context, {.x = x.tensor(), .weight = Tensor(weight.data(), {64}), .out = x.tensor()});
  const std::vector<double> out = x.values();
  for (std::size_t i = 0; i < out.size(); ++i) EXPECT_EQ(std::isnan(out[i]), i % 64 == 3) << i;
}

TEST_P(Norms, BatchesWithChannelsFirstAndLast) {
  for (const Order each : {Order::row_major, Order::channels_last}) {
    order = each;
    for (const bool training : {false, true}) {
      for (const Index& sizes : {Index{2, 1}, {300, 37}, {3, 1100}, {2, 3, 2500}, {3, 90, 7, 7}}) {
        check_batch(sizes, training);
      }
      check_batch({3, 35, 41}, training, 0, true);
    }
  }
}

TEST_P(Norms, BatchesInAnyLayout) {
  order = Order::random;
  for (std::int64_t size = 1; size < 40; ++size) {
    check_batch({2, 40 - size, 2, size}, size % 3 != 0, 0, size % 4 == 0);
  }
}

TEST_P(Norms, TheThreadCountChangesNoBitOfABatch) {
  const int threads = omp_get_max_threads();
  for (const Order each : {Order::row_major, Order::channels_last}) {
    order = each;
    const auto on_threads = [&](int count) {
      omp_set_num_threads(count);
      random.seed(1);
      return check_batch({5, 9, 2000}, true);
    };
    EXPECT_TRUE(on_threads(1) == on_threads(3));
  }
  omp_set_num_threads(threads);
}

TEST(NormLines, NameTheProblemOfACallAndParseBack) {
  const Tensor x(nullptr, DType::bf16, {2, 3, 64});
  const Tensor wide(nullptr, DType::f32, {64});
  const Tensor three(nullptr, DType::bf16, {3});
  const std::map<std::string, Problem> problems{
      {"layer_norm dtype=bf16 rows=6 width=64 bias=1 bias_dtype=f32",
       layer_norm_problem({.x = x, .bias = wide, .out = x})},
      {"rms_norm dtype=bf16 rows=6 width=64 residual=1 sum_out=1",
       rms_norm_problem({.x = x, .residual = x, .sum_out = x, .out = x})},
      {"batch_norm dtype=bf16 batch=2 channels=3 spatial=64 training=1",
       batch_norm_problem(
           {.x = x, .running_mean = three, .running_var = three, .out = x, .training = true})}};
  for (const auto& [line, problem] : problems) {
    EXPECT_TRUE(Problem(line) == problem) << problem.line();
    EXPECT_TRUE(Problem(problem.line()) == problem) << problem.line();
  }
}

TEST(NormEnvelopes, LeaveNothingToBuild) {
  const auto rows = [](std::int64_t count) { return Tensor(nullptr, DType::f32, {count, 96}); };
  const auto batch = [&](std::int64_t count) {
    const Tensor channels(nullptr, DType::f32, {96});
    return BatchNormArgs{
        .x = rows(count), .running_mean = channels, .running_var = channels, .out = rows(count)};
  };
  for (const Envelope& envelope :
       {layer_norm_envelope({.x = rows(1), .out = rows(1)}, {.x = rows(50), .out = rows(50)}),
        rms_norm_envelope({.x = rows(1), .out = rows(1)}, {.x = rows(50), .out = rows(50)}),
        batch_norm_envelope(batch(1), batch(50))}) {
    Context context({.device = "cpu"});
    const Prepared prepared = context.prepare(envelope);
    const Stats before = context.stats();
    Sample sample(context, envelope);
    for (const Problem& problem : {envelope.smallest(), envelope.draw(1), envelope.largest()}) {
      sample.select(problem);
      EXPECT_EQ(sample.check(context).failure, "") << problem.line();
    }
    EXPECT_EQ(prepared.workspace_size(), 0);
    EXPECT_EQ(context.stats().builds, before.builds) << envelope.line();
  }
}

TEST(NormPlans, SavedUnderADecimalCommaAreAHitUnderTheClassicLocale) {
  constexpr const char* kLine = "layer_norm rows=2 width=4096 epsilon=1.5e-5";
  std::vector<std::byte> saved;
  {
    const ContinentalLocale locale;
    Context context({.device = "cpu"});
    const Prepared prepared = context.prepare(kLine);
    saved = context.save();
  }
  Context context({.device = "cpu"});
  EXPECT_EQ(context.load(saved).loaded, 1);
  const Prepared prepared = context.prepare(kLine);
  EXPECT_EQ(Sample(context, Envelope(kLine)).check(context).failure, "");
  EXPECT_EQ(context.stats().restored, 1);
  EXPECT_EQ(context.stats().queries, 0);
  EXPECT_EQ(context.stats().hits, 1);
}

}  // namespace
}  // namespace hotplan::test
