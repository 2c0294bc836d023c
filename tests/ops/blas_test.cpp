#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <random>

#include "support/errors.hpp"
#include "support/host_array.hpp"

namespace hotplan::test {
namespace {

constexpr std::int64_t kM = 5;
constexpr std::int64_t kN = 7;
constexpr std::int64_t kK = 3;
constexpr std::int64_t kLeading = 9;
constexpr std::int64_t kStride = 100;

/// A batch of op(x), where x is column-major.
HostArray<double> matrices(std::int64_t rows, std::int64_t columns, bool transposed,
                           unsigned seed) {
  HostArray<double> array({2, rows, columns},
                          {kStride, transposed ? kLeading : 1, transposed ? 1 : kLeading});
  std::mt19937 random(seed);
  array.randomize(random);
  return array;
}

double* address(HostArray<double>& array) { return static_cast<double*>(array.tensor().data()); }

double product(HostArray<double>& a, HostArray<double>& b, const Index& index) {
  double sum = 0;
  for (std::int64_t at = 0; at < kK; ++at) {
    sum += a.at({index[0], index[1], at}) * b.at({index[0], at, index[2]});
  }
  return sum;
}

TEST(Blas, TakesTheClassicArgumentsWithEveryTranspose) {
  Context context({.device = "cpu"});
  for (const std::string_view letters : {"NN", "nt", "Tn", "CT"}) {
    auto a = matrices(kM, kK, letters[0] != 'N' && letters[0] != 'n', 1);
    auto b = matrices(kK, kN, letters[1] != 'N' && letters[1] != 'n', 2);
    auto c = matrices(kM, kN, false, 3);
    auto before = c;
    blas::gemm(context, letters[0], letters[1], kM, kN, kK, 2.0, address(a), kLeading, address(b),
               kLeading, 0.5, address(c), kLeading);
    for_each_index({1, kM, kN}, [&](const Index& index) {
      EXPECT_NEAR(c.at(index), (2 * product(a, b, index)) + (0.5 * before.at(index)), 1e-14)
          << letters;
    });
  }
}

TEST(Blas, IsStridedBatchedWithABiasForEachRow) {
  Context context({.device = "cpu"});
  auto a = matrices(kM, kK, true, 1);
  auto b = matrices(kK, kN, false, 2);
  auto bias = matrices(kM, 1, false, 3);
  HostArray<double> c({2, kM, kN}, {kStride, 1, kLeading});
  blas::gemm(context, {.transa = blas::Transpose::yes,
                       .m = kM,
                       .n = kN,
                       .k = kK,
                       .a = address(a),
                       .lda = kLeading,
                       .b = address(b),
                       .ldb = kLeading,
                       .c = address(c),
                       .ldc = kLeading,
                       .dtype = DType::f64,
                       .batch = 2,
                       .stride_a = kStride,
                       .stride_b = kStride,
                       .stride_c = kStride,
                       .bias = address(bias),
                       .activation = Activation::relu});
  for_each_index(c.sizes(), [&](const Index& index) {
    EXPECT_NEAR(c.at(index), std::max(product(a, b, index) + bias.at({0, index[1], 0}), 0.0),
                1e-14);
  });
}

TEST(Blas, AnEnvelopePreparesForItsCalls) {
  Context context({.device = "cpu"});
  std::vector<float> inputs(4096, 1);
  std::vector<float> c(4096);
  const auto shape = [](std::int64_t n) {
    return blas::GemmArgs{
        .m = 16, .n = n, .k = 8, .lda = 16, .ldb = 8, .ldc = 16, .dtype = DType::f32};
  };
  const Prepared prepared = context.prepare(blas::gemm_envelope(shape(1), shape(200)));
  for (std::int64_t n = 1; n <= 200; ++n) {
    blas::gemm(context, 'N', 'N', 16, n, 8, 1.0, inputs.data(), 16, inputs.data(), 8, 0.0, c.data(),
               16);
  }
  EXPECT_EQ(context.stats().misses, 0);
  EXPECT_EQ(c[(16 * 200) - 1], 8);
}

TEST(Blas, NamesTheBadArgument) {
  Context context({.device = "cpu"});
  const float in = 1;
  float out = 0;
  const auto call = [&](char transa, std::int64_t m, std::int64_t lda) {
    blas::gemm(context, transa, 'N', m, 1, 1, 1.0, &in, lda, &in, 1, 0.0, &out, 4);
  };
  EXPECT_TRUE(is_rejected("transa is 'X'", [&] { call('X', 1, 1); }));
  EXPECT_TRUE(is_rejected("lda is 3 but must be at least 4", [&] { call('N', 4, 3); }));
  EXPECT_TRUE(is_rejected("negative", [&] { call('N', -1, 1); }));
  EXPECT_TRUE(is_rejected("dtype", [&] { blas::gemm(context, {}); }));
}

}  // namespace
}  // namespace hotplan::test
