// Runs every gemm: gathers small blocks, whatever their strides, and multiplies those.
#include <algorithm>
#include <memory>

#include "common/device_table.hpp"
#include "cpu/elements.hpp"
#include "cpu/gemm/algorithms.hpp"
#include "cpu/gemm/epilogue.hpp"
#include "cpu/gemm/operands.hpp"
#include "cpu/gemm/tile.hpp"
#include "cpu/thread_buffer.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr std::int64_t kDepth = 64;
template <class Real>
constexpr std::int64_t kSide = 256 / sizeof(Real);

template <class Real>
void multiply_block(const Product& block) {
  const ThreadBuffer buffer;
  Real* const a = buffer.as<Real, kSide<Real> * (2 * kDepth + kSide<Real>)>();
  Real* const b = a + kSide<Real> * kDepth;
  Real* const sums = b + kSide<Real> * kDepth;
  std::fill_n(sums, block.m * block.n, Real{0});
  for (std::int64_t p = 0; p < block.k; p += kDepth) {
    const std::int64_t depth = std::min(kDepth, block.k - p);
    load_block(block.a.from(0, p), {block.m, depth}, a);
    load_block(block.b.from(p, 0), {depth, block.n}, b);
    add_scaled_rows(row_major(a, depth), row_major(b, block.n), {block.m, block.n}, depth, sums);
  }
  finish(block, row_major(sums, block.n));
}

class GeneralPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Batch batch(launch);
    with_accumulator_type(batch.first().a.dtype, [&]<class Real>(Real /*type*/) {
      for_each_block(batch, {kSide<Real>, kSide<Real>}, multiply_block<Real>);
    });
  }
};

}  // namespace

constinit const Algorithm kGeneral{
    HOTPLAN_OP_GEMM, device_table::kGeneralCandidate, HOTPLAN_REACH_FAMILY,
    always_fallback, build_stateless<GeneralPlan>,    &support::kGemm};

}  // namespace hotplan::cpu::gemm
