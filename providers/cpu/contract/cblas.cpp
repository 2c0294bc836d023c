// A contraction that is a batch of BLAS products as it lies. Only the dispatch plan takes it: a
// planned problem gets the same from `lowering/gemm`, with a choice of kernels.
#include "common/contraction.hpp"
#include "cpu/blas.hpp"
#include "cpu/contract/algorithms.hpp"
#include "cpu/gemm/batched.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::contract {
namespace {

using contraction::Indices;
using contraction::kA;
using contraction::kB;
using contraction::kC;
using contraction::kOut;

/// Below this many multiply-adds a call of the BLAS costs more than its product.
constexpr double kSmallestProductOfMany = 512;
constexpr double kLargestProductForOneThread = 128.0 * 128 * 128;

struct Products {
  explicit Products(const sdk::Problem& problem) : groups(problem) {
    if (groups.m.unit_in(kOut) >= 0) groups.swap_inputs();
    shape = {groups.m.volume(), groups.n.volume()};
    depth = groups.k.volume();
    const auto matrix = [&](int operand, const Indices& rows, const Indices& columns) {
      return Matrix{.row_stride = rows.empty() ? 0 : rows[0].strides[operand],
                    .column_stride = columns.empty() ? 0 : columns[0].strides[operand],
                    .dtype = problem.operand(operand).dtype};
    };
    a = matrix(kA, groups.m, groups.k);
    b = matrix(kB, groups.k, groups.n);
    out = matrix(kOut, groups.m, groups.n);
  }

  double multiply_adds() const {
    return static_cast<double>(shape.rows * shape.columns) * static_cast<double>(depth);
  }

  contraction::Groups groups;
  Shape shape{};
  std::int64_t depth = 0;
  Matrix a, b, out;
};

class CblasPlan final : public sdk::Plan {
 public:
  void run(const sdk::Launch& launch) const override {
    Products p(launch.problem());
    p.a.base = launch.buffer<std::byte>(p.groups.swapped ? kB : kA);
    p.b.base = launch.buffer<std::byte>(p.groups.swapped ? kA : kB);
    p.out.base = launch.buffer<std::byte>(kOut);
    const std::int64_t count = p.groups.batch.volume();
    // Either kernel shares out a large product itself.
    const double cost = p.multiply_adds() > kLargestProductForOneThread
                            ? 0
                            : static_cast<double>(count) * p.multiply_adds();
    parallel_for(count, cost, [&](std::int64_t index) {
      const auto offsets = p.groups.batch.offsets(index);
      const auto at = [&](Matrix matrix, int operand) {
        matrix.offset = offsets[operand];
        return matrix;
      };
      const Matrix a = at(p.a, kA);
      const Matrix b = at(p.b, kB);
      const Matrix out = at(p.out, kOut);
      const double alpha = launch.scalar(HOTPLAN_CONTRACT_ALPHA);
      const double beta = launch.scalar(HOTPLAN_CONTRACT_BETA);
      if (!gemm::panels_beat_blas(p.shape)) {
        return blas_multiply(a, b, out, p.shape, p.depth, alpha, beta);
      }
      gemm::multiply_in_panels(gemm::Batch({.m = p.shape.rows,
                                            .n = p.shape.columns,
                                            .k = p.depth,
                                            .a = a,
                                            .b = b,
                                            .c = out,
                                            .bias = {},
                                            .out = out,
                                            .alpha = alpha,
                                            .beta = beta}));
    });
  }
};

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  const Products p(problem);
  const bool folds = p.groups.m.size() <= 1 && p.groups.n.size() <= 1 && p.groups.k.size() <= 1;
  const bool takes = folds && p.depth > 0 &&
                     (!problem.has(kC) || problem.operand(kC).alias == kOut) &&
                     blas_reads(p.a, {p.shape.rows, p.depth}) &&
                     blas_reads(p.b, {p.depth, p.shape.columns}) && blas_writes(p.out, p.shape);
  const bool pays = p.groups.batch.empty() || p.multiply_adds() >= kSmallestProductOfMany;
  return takes && pays ? sdk::preferred() : sdk::decline("is no BLAS call");
}

}  // namespace

constinit const Algorithm kCblas{HOTPLAN_OP_CONTRACT,        "cblas",
                                 HOTPLAN_REACH_EXACT,        judge,
                                 build_stateless<CblasPlan>, &support::kContract};

}  // namespace hotplan::cpu::contract
