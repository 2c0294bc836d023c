// Multiplies a and b where they lie. That wins where the BLAS spends its time on copying them into
// its own layout: for few rows against a large matrix, as in decoding.
#include <algorithm>

#include "cpu/elements.hpp"
#include "cpu/fewer_threads.hpp"
#include "cpu/gemm/algorithms.hpp"
#include "cpu/gemm/epilogue.hpp"
#include "cpu/gemm/operands.hpp"
#include "cpu/gemm/tile.hpp"
#include "cpu/thread_buffer.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr std::int64_t kMostRows = 16;
/// For direct_tall. With more, copying b pays on any processor.
constexpr std::int64_t kMostTallRows = 128;
constexpr std::int64_t kBlockRows = 64;
/// Each block of rows widens b anew, which for f16 costs more than the multiplication.
constexpr std::int64_t kMostHalfRows = 4;
/// Below this many elements of b, the BLAS's kernels for small matrices are faster.
constexpr std::int64_t kSmallB = std::int64_t{128} * 128;
constexpr std::int64_t kStripWidth = 64;
/// A shorter dot product spends more on adding up its lanes than on filling them.
constexpr std::int64_t kShortestDot = 64;
constexpr std::int64_t kBlockElements = 4096;

bool has_contiguous_rows(const Product& product) {
  return product.n == 1 || product.b.column_stride == 1;
}

bool has_contiguous_dots(const Product& product) {
  return product.k >= kShortestDot && product.a.column_stride == 1 && product.b.row_stride == 1;
}

template <std::int64_t MostRows>
const char* refusal(const Environment& /*environment*/, const sdk::Problem& problem) {
  const Product product = Batch(problem).first();
  if (!has_contiguous_rows(product) && !has_contiguous_dots(product)) {
    return "needs contiguous rows of b, or k >= 64 and contiguous in both a and b";
  }
  if (product.m <= MostRows) return nullptr;
  return MostRows == kMostRows ? "is for at most 16 rows" : "is for at most 128 rows";
}

template <class Real>
void multiply_block(const Product& block, bool by_dots) {
  // Sweeping few rows of b at a time reads it in the order that the prefetcher expects.
  const std::int64_t step = by_dots ? 4096 : 16;
  const ThreadBuffer buffer;
  Real* const sums = buffer.as<Real, kBlockElements>();
  std::fill_n(sums, block.m * block.n, Real{0});
  for (std::int64_t p = 0; p < block.k; p += step) {
    const Matrix a = block.a.from(0, p);
    const Matrix b = block.b.from(p, 0);
    const std::int64_t depth = std::min(step, block.k - p);
    if (by_dots) {
      add_dot_products(a, b, {block.m, block.n}, depth, sums);
    } else {
      add_scaled_rows(a, b, {block.m, block.n}, depth, sums);
    }
  }
  finish(block, row_major(sums, block.n));
}

/// As wide as fits, but narrow enough to give each thread a block. Widths are multiples of the
/// kernels' own, so the thread count does not change how any element is summed.
Shape block_shape(const Batch& batch) {
  const Product& product = batch.first();
  const std::int64_t strips = ceil_div(product.n, kStripWidth);
  const std::int64_t rows = ceil_div(product.m, ceil_div(product.m, kBlockRows));
  if (strips == 1) return {rows, product.n};
  const std::int64_t threads = ceil_div(available_threads(), batch.count());
  const std::int64_t widest = kBlockElements / (rows * kStripWidth);
  const std::int64_t blocks = ceil_div(strips, widest * threads) * threads;
  return {rows, ceil_div(strips, blocks) * kStripWidth};
}

class DirectPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Batch batch(launch);
    const bool by_dots = has_contiguous_dots(batch.first());
    with_accumulator_type(batch.first().a.dtype, [&]<class Real>(Real /*type*/) {
      for_each_block(batch, block_shape(batch),
                     [by_dots](const Product& block) { multiply_block<Real>(block, by_dots); });
    });
  }
};

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  const Product product = Batch(problem).first();
  const bool small = product.k < ceil_div(kSmallB, product.n);
  const bool slow_to_widen = product.a.dtype == HOTPLAN_DTYPE_F16 && product.m > kMostHalfRows;
  return small || slow_to_widen ? sdk::adequate() : sdk::preferred();
}

sdk::Verdict judge_tall(const Environment& environment, const sdk::Problem& problem) {
  const Product product = Batch(problem).first();
  if (product.m <= kMostRows) return sdk::decline("is for more than 16 rows");
  // It is too often slow to be the untuned choice, which it would be without these two.
  const auto offers = [&](const Algorithm& rival) {
    return rival.verdict(environment, problem).refusal.empty();
  };
  return offers(kCblas) || offers(kPacked) ? sdk::preferred()
                                           : sdk::decline("only competes with cblas and packed");
}

}  // namespace

constinit const Algorithm kDirect{
    HOTPLAN_OP_GEMM, "direct",          HOTPLAN_REACH_BUCKET, judge, build_stateless<DirectPlan>,
    &support::kGemm, refusal<kMostRows>};
constinit const Algorithm kDirectTall{HOTPLAN_OP_GEMM,
                                      "direct_tall",
                                      HOTPLAN_REACH_BUCKET,
                                      judge_tall,
                                      build_stateless<DirectPlan>,
                                      &support::kGemm,
                                      refusal<kMostTallRows>};
constinit const Algorithm kDirectSerial =
    on_fewer_threads<kDirect, Threads::one, cost_of>(support::kGemm, "direct_serial");
constinit const Algorithm kDirectHalf =
    on_fewer_threads<kDirect, Threads::half, cost_of>(support::kGemm, "direct_half");

}  // namespace hotplan::cpu::gemm
