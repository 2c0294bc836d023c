// For types and strides that the BLAS does not take: widens blocks of a and b into the workspace,
// lets the BLAS sum their products there, and rounds once at the end.
#include <algorithm>
#include <cstdlib>
#include <memory>

#include "cpu/blas.hpp"
#include "cpu/elements.hpp"
#include "cpu/fewer_threads.hpp"
#include "cpu/gemm/algorithms.hpp"
#include "cpu/gemm/epilogue.hpp"
#include "cpu/gemm/operands.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr std::int64_t kLargestSide = 1024;
/// With smaller blocks the general path is as fast.
constexpr std::int64_t kSmallestSide = 64;
constexpr const char* kNothingToPack = "cblas takes these operands as they are";

struct Blocking {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  std::uint64_t bytes;
};

Blocking blocking_of(const Product& product, std::int64_t side) {
  const std::int64_t m = std::min(product.m, side);
  const std::int64_t n = std::min(product.n, side);
  const std::int64_t k = std::min(product.k, side);
  const std::uint64_t element = product.a.dtype == HOTPLAN_DTYPE_F64 ? 8 : 4;
  return {m, n, k, element * static_cast<std::uint64_t>(m * k + k * n + m * n)};
}

/// Depends on the problem and the largest side alone, so that a candidate's plans give the same
/// bits.
Blocking choose_blocking(const sdk::Problem& problem, std::int64_t side) {
  const Product product = Batch(problem).first();
  while (side > kSmallestSide && blocking_of(product, side).bytes > problem.workspace_limit()) {
    side /= 2;
  }
  return blocking_of(product, side);
}

template <class Real>
void load_in_parallel(const Matrix& source, Shape shape, Real* dense) {
  constexpr std::int64_t kRows = 8;
  const double cost = kElementCost * static_cast<double>(shape.rows * shape.columns);
  parallel_for(ceil_div(shape.rows, kRows), cost, [&](std::int64_t index) {
    const std::int64_t row = index * kRows;
    load_block(source.from(row, 0), {std::min(kRows, shape.rows - row), shape.columns},
               dense + row * shape.columns);
  });
}

/// A matrix that the BLAS reads: `source`, or its copy in `buffer` with the same order in memory.
template <class Real>
Matrix pack(const Matrix& source, Shape shape, Real* buffer) {
  if (blas_reads(source, shape)) return source;
  if (shape.rows > 1 && std::abs(source.row_stride) < std::abs(source.column_stride)) {
    load_in_parallel(source.transposed(), {shape.columns, shape.rows}, buffer);
    return row_major(buffer, shape.rows).transposed();
  }
  load_in_parallel(source, shape, buffer);
  return row_major(buffer, shape.columns);
}

template <class Real>
void multiply_block(const Product& block, const Blocking& blocking, Real* workspace) {
  const Matrix sums = row_major(workspace, block.n);
  Real* const a = workspace + blocking.m * blocking.n;
  Real* const b = a + blocking.m * blocking.k;
  for (std::int64_t p = 0; p < block.k; p += blocking.k) {
    const std::int64_t depth = std::min(blocking.k, block.k - p);
    blas_multiply(pack(block.a.from(0, p), {block.m, depth}, a),
                  pack(block.b.from(p, 0), {depth, block.n}, b), sums, {block.m, block.n}, depth, 1,
                  p == 0 ? 0 : 1);
  }
  finish_in_parallel(block, sums);
}

class PackedPlan final : public sdk::Plan {
 public:
  PackedPlan(std::int64_t side, std::uint64_t bytes) : side_(side), bytes_(bytes) {}

  std::uint64_t workspace_bytes() const override { return bytes_; }
  bool accepts(const sdk::Problem& problem) const override {
    return choose_blocking(problem, side_).bytes <= bytes_;
  }

  void run(const sdk::Launch& launch) const override {
    const Batch batch(launch);
    const Blocking blocking = choose_blocking(launch.problem(), side_);
    with_accumulator_type(batch.first().a.dtype, [&]<class Real>(Real /*type*/) {
      for (std::int64_t index = 0; index < batch.count(); ++index) {
        const Product product = batch[index];
        for (std::int64_t row = 0; row < product.m; row += blocking.m) {
          for (std::int64_t column = 0; column < product.n; column += blocking.n) {
            multiply_block(product.block(row, column, {blocking.m, blocking.n}), blocking,
                           static_cast<Real*>(launch.workspace()));
          }
        }
      }
    });
  }

 private:
  std::int64_t side_;
  std::uint64_t bytes_;
};

template <std::int64_t Side>
sdk::Verdict judge(const Environment& environment, const sdk::Problem& problem) {
  const std::uint64_t bytes = choose_blocking(problem, Side).bytes;
  if (bytes > problem.workspace_limit()) {
    return sdk::decline("needs a workspace of " + std::to_string(bytes) + " bytes");
  }
  // With nothing to widen or gather, this only adds a copy to what cblas does.
  const bool needless = kCblas.verdict(environment, problem).refusal.empty();
  if (Side == kLargestSide) return needless ? sdk::adequate() : sdk::preferred();
  if (needless) return sdk::decline(kNothingToPack);
  const bool smaller = bytes < choose_blocking(problem, 2 * Side).bytes;
  return smaller ? sdk::preferred() : sdk::decline("larger blocks would be no different");
}

sdk::Verdict judge_steerable(const Environment& environment, const sdk::Problem& problem) {
  if (!blas_follows_openmp()) return sdk::decline(kBlasHasOwnThreads);
  if (kCblas.verdict(environment, problem).refusal.empty()) return sdk::decline(kNothingToPack);
  return judge<kLargestSide>(environment, problem);
}

template <std::int64_t Side>
std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  // A smaller problem of the bucket may fit larger blocks under the limit than this one does.
  const std::uint64_t unlimited = blocking_of(Batch(request.problem).first(), Side).bytes;
  return std::make_unique<PackedPlan>(Side, std::min(unlimited, request.problem.workspace_limit()));
}

constexpr Algorithm kSteerable{HOTPLAN_OP_GEMM,      "",
                               HOTPLAN_REACH_BUCKET, judge_steerable,
                               build<kLargestSide>,  &support::kGemm,
                               refuse_empty_sum};

}  // namespace

constinit const Algorithm kPacked{
    HOTPLAN_OP_GEMM,     "packed",        HOTPLAN_REACH_BUCKET, judge<kLargestSide>,
    build<kLargestSide>, &support::kGemm, refuse_empty_sum};
constinit const Algorithm kPacked512{HOTPLAN_OP_GEMM, "packed_512", HOTPLAN_REACH_BUCKET,
                                     judge<512>,      build<512>,   &support::kGemm,
                                     refuse_empty_sum};
constinit const Algorithm kPacked256{HOTPLAN_OP_GEMM, "packed_256", HOTPLAN_REACH_BUCKET,
                                     judge<256>,      build<256>,   &support::kGemm,
                                     refuse_empty_sum};
constinit const Algorithm kPackedSerial =
    on_fewer_threads<kSteerable, Threads::one, cost_of>(support::kGemm, "packed_serial");

}  // namespace hotplan::cpu::gemm
