// Hands f32 and f64 operands to the BLAS as they are, and applies the rest in a pass over out.
#include <algorithm>

#include "cpu/blas.hpp"
#include "cpu/fewer_threads.hpp"
#include "cpu/gemm/algorithms.hpp"
#include "cpu/gemm/epilogue.hpp"
#include "cpu/gemm/operands.hpp"

namespace hotplan::cpu::gemm {
namespace {

/// Whether threads do better on a product each than on parts of one.
bool shares_whole_products(const Batch& batch) {
  constexpr double kSmallProduct = 128.0 * 128 * 128;
  constexpr std::int64_t kEnoughForEachThread = 8;
  return batch.first().multiply_adds() <= kSmallProduct ||
         (batch.count() >= kEnoughForEachThread * available_threads() && blas_follows_openmp());
}

constexpr sdk::Support kSupport =
    support::kGemm.operands({HOTPLAN_GEMM_A, HOTPLAN_GEMM_B}, support::kF32AndF64);

const char* refusal(const Environment& /*environment*/, const sdk::Problem& problem) {
  const Product p = Batch(problem).first();
  if (p.k == 0) return "k is 0";
  const bool takes =
      blas_reads(p.a, {p.m, p.k}) && blas_reads(p.b, {p.k, p.n}) && blas_writes(p.out, {p.m, p.n});
  return takes ? nullptr
               : "CBLAS needs a unit stride and a leading dimension in each matrix, and sizes "
                 "below 2^31";
}

void multiply(Product product, bool c_is_out) {
  blas_multiply(product.a, product.b, product.out, {product.m, product.n}, product.k, product.alpha,
                c_is_out ? product.beta : 0);
  product.alpha = 1;
  if (c_is_out) product.beta = 0;
  if (product.has_epilogue()) {
    finish_in_parallel(product, product.out);
  }
}

/// Gives each thread a slab of out. The longer side is cut, as each slab reads all of the other's
/// operand.
Shape slab_shape(const Batch& batch) {
  constexpr std::int64_t kStep = 16;
  const Product& product = batch.first();
  const std::int64_t slabs = ceil_div(available_threads(), batch.count());
  const auto cut = [&](std::int64_t side) { return ceil_div(side, slabs * kStep) * kStep; };
  return product.m > product.n ? Shape{cut(product.m), product.n}
                               : Shape{product.m, cut(product.n)};
}

/// Who shares a product out among the threads. Ours need not wait for one another between the
/// BLAS's steps, nor before the epilogue.
enum class Sharing : std::uint8_t { by_blas, in_slabs };

template <Sharing How>
class CblasPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Batch batch(launch);
    const bool c_is_out = launch.buffer(HOTPLAN_GEMM_C) == launch.buffer(HOTPLAN_GEMM_OUT);
    const auto multiply_one = [&](std::int64_t index) { multiply(batch[index], c_is_out); };
    if (How == Sharing::in_slabs) {
      for_each_block(batch, slab_shape(batch),
                     [&](const Product& slab) { multiply(slab, c_is_out); });
    } else if (shares_whole_products(batch)) {
      parallel_for(batch.count(), batch.cost(), multiply_one);
    } else {
      for (std::int64_t index = 0; index < batch.count(); ++index) multiply_one(index);
    }
  }
};

sdk::Verdict judge_steerable(const Environment& /*environment*/, const sdk::Problem& /*problem*/) {
  return blas_follows_openmp() ? sdk::preferred() : sdk::decline(kBlasHasOwnThreads);
}

sdk::Verdict judge_split(const Environment& environment, const sdk::Problem& problem) {
  if (initial_threads() == 1 || cost_of(problem) < kCostOfWakingThreads) {
    return sdk::decline("it would run on one thread");
  }
  return judge_steerable(environment, problem);
}

constexpr Algorithm kSteerable{HOTPLAN_OP_GEMM,
                               "",
                               HOTPLAN_REACH_BUCKET,
                               judge_steerable,
                               build_stateless<CblasPlan<Sharing::by_blas>>,
                               &kSupport,
                               refusal};

}  // namespace

constinit const Algorithm kCblas{HOTPLAN_OP_GEMM,
                                 "cblas",
                                 HOTPLAN_REACH_BUCKET,
                                 always_preferred,
                                 build_stateless<CblasPlan<Sharing::by_blas>>,
                                 &kSupport,
                                 refusal};
constinit const Algorithm kCblasSplit{HOTPLAN_OP_GEMM,
                                      "cblas_split",
                                      HOTPLAN_REACH_BUCKET,
                                      judge_split,
                                      build_stateless<CblasPlan<Sharing::in_slabs>>,
                                      &kSupport,
                                      refusal};
constinit const Algorithm kCblasSerial =
    on_fewer_threads<kSteerable, Threads::one, cost_of>(kSupport, "cblas_serial");
constinit const Algorithm kCblasHalf =
    on_fewer_threads<kCblasSplit, Threads::half, cost_of>(kSupport, "cblas_half");

}  // namespace hotplan::cpu::gemm
