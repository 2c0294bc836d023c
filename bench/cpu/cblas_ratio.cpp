// The time of hotplan::gemm over that of the same CBLAS call, on the same buffers and in turns.
#include HOTPLAN_CBLAS_HEADER
#include <fmt/core.h>
#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <random>
#include <vector>

#include "scorecard.hpp"
#include "statistics.hpp"
#include "timing.hpp"

namespace {

using namespace hotplan;

struct Case {
  int m;
  int n;
  int k;
  bool b_transposed;
};

constexpr std::array kCases{Case{256, 256, 256, false},    Case{257, 257, 257, true},
                            Case{512, 512, 512, false},    Case{1024, 1024, 1024, true},
                            Case{2048, 2048, 2048, false}, Case{256, 3072, 768, true},
                            Case{300, 768, 3072, false}};
constexpr int kRounds = 41;
constexpr double kSecondsPerTurn = 0.005;

template <class Real>
std::vector<Real> random_matrix(int rows, int columns) {
  std::mt19937 generator(1);
  std::uniform_real_distribution<Real> distribution(-1, 1);
  std::vector<Real> values(static_cast<std::size_t>(rows) * columns);
  for (Real& value : values) value = distribution(generator);
  return values;
}

template <class Real>
void compare(Context& context, const Case& shape, auto routine, bench::Scorecard& card) {
  const int m = shape.m;
  const int n = shape.n;
  const int k = shape.k;
  const std::vector<Real> a = random_matrix<Real>(m, k);
  const std::vector<Real> b = random_matrix<Real>(k, n);
  std::vector<Real> out = random_matrix<Real>(m, n);

  const auto ours = [&] {
    gemm(context, {.a = Tensor(a.data(), {m, k}),
                   .b = shape.b_transposed ? Tensor(b.data(), {n, k}).transposed()
                                           : Tensor(b.data(), {k, n}),
                   .out = Tensor(out.data(), {m, n})});
  };
  const auto theirs = [&] {
    routine(CblasRowMajor, CblasNoTrans, shape.b_transposed ? CblasTrans : CblasNoTrans, m, n, k, 1,
            a.data(), k, b.data(), shape.b_transposed ? k : n, 0, out.data(), n);
  };
  ours();
  const int repeats =
      std::max(1, static_cast<int>(kSecondsPerTurn / bench::seconds_each(1, theirs)));

  std::vector<double> ratios;
  std::vector<double> peer_seconds;
  for (int round = 0; round < kRounds; ++round) {
    const bool ours_first = round % 2 == 0;
    const double early = ours_first ? bench::seconds_each(repeats, ours) : 0;
    const double peer = bench::seconds_each(repeats, theirs);
    ratios.push_back((ours_first ? early : bench::seconds_each(repeats, ours)) / peer);
    peer_seconds.push_back(peer);
  }
  const double gflops = 2e-9 * m * n * k / bench::median(peer_seconds);
  card.at_most(
      fmt::format("time over CBLAS, {} m={} n={} k={}{} (at {:.0f} GFLOP/s)",
                  to_string(dtype_of<Real>), m, n, k, shape.b_transposed ? " b=T" : "", gflops),
      bench::median(ratios), 1.05);
}

}  // namespace

int main() {
  Context context({.device = "cpu"});
  fmt::print("{}; {}\n", context.device().model, context.providers().front().version);
  bench::Scorecard card;
  for (const Case& shape : kCases) compare<float>(context, shape, cblas_sgemm, card);
  for (const Case& shape : kCases) compare<double>(context, shape, cblas_dgemm, card);
  card.print();
}
