// Batches in any layout and type, without workspace. A batch dimension that shares an input becomes
// more rows or columns, and each thread packs the panels of b that it needs.
#include "cpu/gemm/batched.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "cpu/blas.hpp"
#include "cpu/elements.hpp"
#include "cpu/gemm/algorithms.hpp"
#include "cpu/gemm/bf16_panel.hpp"
#include "cpu/gemm/epilogue.hpp"
#include "cpu/gemm/operands.hpp"
#include "cpu/gemm/tile.hpp"
#include "cpu/gemm/tiny.hpp"
#include "cpu/thread_buffer.hpp"
#include "cpu/transpose.hpp"

namespace hotplan::cpu::gemm {
namespace {

/// Bf16Panel's counterpart for any type, which it widens.
template <class TheReal>
class WidePanel {
 public:
  using Real = TheReal;
  static constexpr int kRows = 48;
  static constexpr int kColumns = 256 / sizeof(Real);
  static constexpr int kDepth = 128;
  static constexpr std::int64_t kStep = 64 / sizeof(Real);

  struct Session {};

  static std::int64_t words(std::int64_t depth) { return depth * kColumns; }

  void pack(const Matrix& b, Shape shape, Real* storage) {
    depth_ = shape.rows;
    width_ = ceil_div(shape.columns, kStep) * kStep;
    rows_ = storage;
    if (width_ != shape.columns) std::fill_n(rows_, depth_ * width_, Real{0});
    widen_into(rows_, width_, b, shape);
  }

  std::int64_t width() const { return width_; }

  void multiply(const Matrix& a, int rows, bool adds, Real* sums, const Matrix* out) const {
    const auto add_product_of = [&](const Matrix& left) {
      const Matrix right = row_major(rows_, width_);
      const Shape shape{rows, width_};
      if (adds) {
        add_scaled_rows(left, right, shape, depth_, sums);
      } else if (out != nullptr && out->dtype == right.dtype && out->column_stride == 1) {
        return store_scaled_rows(left, right, shape, depth_, out->data<Real>(), out->row_stride);
      } else {
        store_scaled_rows(left, right, shape, depth_, sums, width_);
      }
      if (out != nullptr) store_block(sums, shape, *out);
    };
    if constexpr (std::is_same_v<Real, float>) {
      if (a.dtype != HOTPLAN_DTYPE_F32) {
        alignas(64) float widened[kRows * kDepth];
        widen_into(widened, depth_, a, {rows, depth_});
        return add_product_of(row_major(widened, depth_));
      }
    }
    add_product_of(a);
  }

 private:
  static void widen_into(Real* to, std::int64_t stride, const Matrix& from, Shape shape) {
    if (from.row_stride == 1 && from.column_stride != 1) {
      return with_element_type<Real>(from.dtype, [&]<class T>(T /*type*/) {
        vectorized([&](auto /*bytes*/) {
          transpose([&](int column) { return from.from(0, column).data<T>(); },
                    static_cast<int>(shape.columns), static_cast<int>(shape.rows), to,
                    static_cast<int>(stride));
        });
      });
    }
    if (stride == shape.columns) return load_block(from, shape, to);
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      load_block(from.from(row, 0), {1, shape.columns}, to + row * stride);
    }
  }

  std::int64_t depth_;
  std::int64_t width_;
  Real* rows_;
};

/// The rows whose sums fit the buffer while the panels of a long k pass.
constexpr std::int64_t kHeldRows = 144;
/// Where k is one panel. More would make too few blocks for the threads.
constexpr std::int64_t kMostRows = 528;

/// A block's buffer holds the sums, and panels in the rest, in rows of a panel's width.
constexpr std::int64_t kBufferRows = 48 + 256;
constexpr std::int64_t kMostPanels = 8;

/// With a short k, several lie side by side, so that out is written in long runs.
template <class Panel>
std::int64_t panels_in_block(std::int64_t k) {
  if (k > Panel::kDepth) return 1;
  return std::min(kMostPanels, (kBufferRows - Panel::kRows) * Panel::kColumns / Panel::words(k));
}

template <class Panel>
void multiply_block(const Product& block) {
  using Real = typename Panel::Real;
  [[maybe_unused]] const typename Panel::Session session;
  const bool holds_sums = block.k > Panel::kDepth;
  const ThreadBuffer memory;
  Real* const buffer = memory.as<Real, kBufferRows * Panel::kColumns>();
  Real* const storage = buffer + (holds_sums ? kHeldRows : Panel::kRows) * Panel::kColumns;
  std::array<Panel, kMostPanels> panels;
  const std::int64_t count = ceil_div(block.n, Panel::kColumns);
  for (std::int64_t first = 0; first < block.k; first += Panel::kDepth) {
    const std::int64_t depth = std::min<std::int64_t>(Panel::kDepth, block.k - first);
    for (std::int64_t at = 0, column = 0; at < count; ++at, column += Panel::kColumns) {
      panels[at].pack(block.b.from(first, column),
                      {depth, std::min<std::int64_t>(Panel::kColumns, block.n - column)},
                      storage + at * Panel::words(depth));
    }
    for (std::int64_t row = 0; row < block.m; row += Panel::kRows) {
      for (std::int64_t at = 0; at < count; ++at) {
        const Product part =
            block.block(row, at * Panel::kColumns, {Panel::kRows, Panel::kColumns});
        const std::int64_t width = panels[at].width();
        Real* const sums = buffer + (holds_sums ? row * width : 0);
        const bool last = first + depth == block.k;
        const bool writes_out = last && !part.has_epilogue() && width == part.n;
        panels[at].multiply(part.a.from(0, first), static_cast<int>(part.m), first > 0, sums,
                            writes_out ? &part.out : nullptr);
        if (last && !writes_out) finish(part, row_major(sums, width));
      }
    }
  }
}

/// A small product costs less than packing b and staging out would. Returns whether it is one.
template <class Real>
bool multiply_unpacked(const Batch& batch) {
  constexpr std::int64_t kStep = WidePanel<Real>::kStep;
  constexpr std::int64_t kMostSpan = 32 * 1024 / sizeof(Real);
  const Product& p = batch.first();
  if (batch.count() != 1 || batch.cost() >= kCostOfWakingThreads || p.has_epilogue() ||
      sdk::element_size(p.a.dtype) != sizeof(Real) || p.out.dtype != p.a.dtype ||
      p.b.column_stride != 1 || p.out.column_stride != 1 || p.n < kStep ||
      p.k > WidePanel<Real>::kDepth || p.k * std::abs(p.b.row_stride) > kMostSpan) {
    return false;
  }
  const auto store = [&](std::int64_t first, std::int64_t columns) {
    store_scaled_rows(p.a, p.b.from(0, first), {p.m, columns}, p.k,
                      p.out.from(0, first).data<Real>(), p.out.row_stride);
  };
  store(0, p.n / kStep * kStep);
  // A whole vector again, which overlaps columns that are done.
  if (p.n % kStep != 0) store(p.n - kStep, kStep);
  return true;
}

template <class Panel>
void multiply_batch(const Batch& batch) {
  const Product& p = batch.first();
  const int threads = batch.cost() < kCostOfWakingThreads ? 1 : available_threads();
  const std::int64_t panels = ceil_div(p.n, Panel::kColumns);
  const std::int64_t columns =
      Panel::kColumns *
      std::min(panels_in_block<Panel>(p.k), ceil_div(panels, ceil_div(threads, batch.count())));
  const std::int64_t across = ceil_div(p.n, columns);
  const std::int64_t most_rows = p.k > Panel::kDepth ? kHeldRows : kMostRows;
  const std::int64_t wanted_blocks =
      std::max(ceil_div(p.m, most_rows), ceil_div(threads, batch.count() * across));
  const Shape shape{ceil_div(p.m, wanted_blocks * Panel::kRows) * Panel::kRows, columns};
  const std::int64_t down = ceil_div(p.m, shape.rows);
  // Blocks follow one another as they lie in out.
  const bool interleaved = batch.interleaves_rows();
  parallel_for(batch.count() * down * across, batch.cost(), [&](std::int64_t index) {
    const std::int64_t strip = index / across;
    const std::int64_t product = interleaved ? strip % batch.count() : strip / down;
    const std::int64_t row = interleaved ? strip / batch.count() : strip % down;
    multiply_block<Panel>(
        batch[product].block(row * shape.rows, index % across * shape.columns, shape));
  });
}

/// A thinner product would be mostly padding, or would not repay packing b.
constexpr std::int64_t kLeastSide = 8;

bool has_tiny_products(const Batch& batch) { return batch.count() > 1 && is_tiny(batch); }

class BatchedPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Batch batch(launch, Folding::any_shared_dimension);
    if (has_tiny_products(batch)) return multiply_tiny(batch);
    multiply_in_panels(batch);
  }
};

sdk::Verdict judge(const Environment& environment, const sdk::Problem& problem) {
  constexpr std::int64_t kThin = 16;
  const Batch plain(problem);
  const Product& p = plain.first();
  const bool in_bf16 = p.a.dtype == HOTPLAN_DTYPE_BF16 && has_bf16_instructions() &&
                       std::min(p.m, p.n) >= kLeastSide;
  const bool beats_blas = in_bf16 || panels_beat_blas({p.m, p.n});
  if (plain.count() == 1 && !beats_blas) return sdk::decline("is for batches");
  const Batch folded(problem, Folding::any_shared_dimension);
  const auto shorter_side = [](const Batch& batch) {
    return std::min(batch.first().m, batch.first().n);
  };
  const bool thickens = shorter_side(plain) < kThin &&
                        shorter_side(folded) >= 4 * shorter_side(plain) && folded.first().m > 4;
  const auto suits = [&](const Algorithm& rival) {
    const sdk::Verdict verdict = rival.verdict(environment, problem);
    return verdict.refusal.empty() && verdict.grade == HOTPLAN_GRADE_PREFERRED;
  };
  const bool wins = has_tiny_products(folded) || thickens || (in_bf16 && plain.count() == 1) ||
                    !(suits(kDirect) || (!beats_blas && suits(kCblas)));
  return wins ? sdk::preferred() : sdk::adequate();
}

}  // namespace

void multiply_in_panels(const Batch& batch) {
#ifdef __x86_64__
  if (batch.first().a.dtype == HOTPLAN_DTYPE_BF16 && has_bf16_instructions()) {
    return multiply_batch<Bf16Panel>(batch);
  }
#endif
  with_accumulator_type(batch.first().a.dtype, [&]<class Real>(Real /*type*/) {
    if (!multiply_unpacked<Real>(batch)) multiply_batch<WidePanel<Real>>(batch);
  });
}

bool panels_beat_blas(Shape out) {
  return !blas_knows_cpu() && std::min(out.rows, out.columns) >= kLeastSide;
}

constinit const Algorithm kBatched{
    HOTPLAN_OP_GEMM, "batched",       HOTPLAN_REACH_BUCKET, judge, build_stateless<BatchedPlan>,
    &support::kGemm, refuse_empty_sum};

}  // namespace hotplan::cpu::gemm
