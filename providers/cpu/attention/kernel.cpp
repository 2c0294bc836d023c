#include "cpu/attention/kernel.hpp"

#include "cpu/attention/absorbed_keys.hpp"
#include "cpu/attention/mask.hpp"
#include "cpu/gemm/tile.hpp"
#include "cpu/simd.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {
namespace {

/// Up to here the rows would leave most of a vector empty, so vectors run along d_qk instead.
constexpr std::int64_t kFewRows = 8;
constexpr std::int64_t kFewKeys = 16;
/// Beside a score above this, a key at the lowest f32 or bf16 has a weight of exactly 0, unless its
/// own score is about to overflow.
constexpr float kFarAboveLowest = -0x1p120F;

template <class Visit>
void for_each_index(std::int64_t count, const Visit& visit) {
  vectorized([&](auto /*bytes*/) {
    // A copy, which the compiler can tell is not written through its own pointers.
    const Visit own = visit;
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) own(i);
  });
}

class Kernel {
 public:
  Kernel(const Call& call, const Block& block, const Tiling& tiling, float* scratch)
      : call_(call),
        block_(block),
        tiling_(tiling),
        keys_(call.keys(block)),
        values_(call.values(block)),
        rows_(block.rows.size()),
        few_rows_(rows_ <= kFewRows),
        width_(few_rows_ ? rows_ : ceil_div(rows_, kLanes) * kLanes),
        queries_(scratch),
        scores_(queries_ + tiling.rows * tiling.depth),
        staging_(scores_ + tiling.rows * tiling.keys) {}

  /// The part of the scratch that is left for the softmax.
  float* spare() const { return staging_ + tiling_.staging_floats(); }

  void take_in(Range run, const MaskSummary& summary, const Softmax& softmax) {
    for (std::int64_t first = run.first; first < run.end; first += tiling_.keys) {
      const Range keys{first, std::min(first + tiling_.keys, run.end)};
      multiply_keys(keys);
      scale_and_mask(keys, summary.masked_part(keys));
      hide_outside_band(keys);
      softmax.weigh(scores_, keys.size(), width_);
      add_values(keys, softmax.sums());
    }
  }

 private:
  /// A tile with contiguous f32 rows. Rows that lie far apart tend to evict each other from the
  /// cache, so they are read in place only if few queries reread them.
  Matrix as_floats(const Matrix& tile, Shape shape) const {
    if (tile.dtype == HOTPLAN_DTYPE_F32 && tile.column_stride == 1 &&
        (few_rows_ || tile.row_stride == shape.columns)) {
      return tile;
    }
    load_block(tile, shape, staging_);
    return row_major(staging_, shape.columns);
  }

  /// Row by row if there are few, else transposed.
  void load_queries(std::int64_t first, std::int64_t depth) const {
    float* const dense = few_rows_ ? queries_ : staging_;
    for (std::int64_t row = 0; row < rows_; ++row) {
      load_block(call_.row(HOTPLAN_ATTENTION_Q, block_, row).from(0, first), {1, depth},
                 dense + row * depth);
    }
    if (few_rows_) return;
    std::fill(dense + rows_ * depth, dense + width_ * depth, 0.F);
    load_block(row_major(dense, depth).transposed(), {depth, width_}, queries_);
  }

  void multiply_keys(Range keys) {
    const std::int64_t d_qk = call_.size(HOTPLAN_ATTENTION_D_QK);
    const Shape shape{keys.size(), width_};
    std::fill_n(scores_, keys.size() * width_, 0.F);
    for (std::int64_t first = 0; first < d_qk; first += tiling_.depth) {
      const std::int64_t depth = std::min(tiling_.depth, d_qk - first);
      if (depth < d_qk || !has_queries_) load_queries(first, depth);
      has_queries_ = true;
      const Matrix tile = as_floats(keys_.from(keys.first, first), {keys.size(), depth});
      if (few_rows_) {
        gemm::add_dot_products(tile, row_major(queries_, depth).transposed(), shape, depth,
                               scores_);
      } else {
        gemm::add_scaled_rows(tile, row_major(queries_, width_), shape, depth, scores_);
      }
    }
  }

  /// The mask shows the keys outside of `masked` to every row.
  /// Scores stay in natural units: times log2(e), the most negative finite mask would overflow.
  void scale_and_mask(Range keys, Range masked) const {
    const float scale = call_.scale();
    const auto scores_of = [&](std::int64_t key) { return scores_ + (key - keys.first) * width_; };
    for (const Range shown : {Range{keys.first, masked.first}, Range{masked.end, keys.end}}) {
      if (shown.size() == 0) continue;
      float* const scores = scores_of(shown.first);
      for_each_index(shown.size() * width_, [=](std::int64_t i) { scores[i] *= scale; });
    }
    if (masked.size() == 0) return;
    const std::int64_t count = masked.size() * width_;
    float* const scores = scores_of(masked.first);
    float* const added = staging_;
    if (rows_ < width_) std::fill_n(added, count, 0.F);
    for (std::int64_t row = 0; row < rows_; ++row) {
      load_mask_row(call_.row(HOTPLAN_ATTENTION_MASK, block_, row).from(0, masked.first),
                    masked.size(), added + row, width_);
    }
    for_each_index(count, [=](std::int64_t i) {
      const float score = scale * scores[i] + added[i];
      scores[i] = added[i] == kHidden ? kHidden : score;
    });
  }

  void hide_outside_band(Range keys) const {
    if (call_.inside_band(block_, keys)) return;
    for (std::int64_t key = keys.first; key < keys.end; ++key) {
      const Range seeing = call_.rows_seeing(block_, key);
      float* const scores = scores_ + (key - keys.first) * width_;
      std::fill(scores, scores + seeing.first, kHidden);
      std::fill(scores + seeing.end, scores + rows_, kHidden);
    }
  }

  void add_values(Range keys, float* sums) const {
    // Values that are read in place and lie far apart stay in the cache only a few at a time.
    const bool scattered = few_rows_ && values_.row_stride != block_.columns.size();
    const std::int64_t step = scattered ? kFewKeys : keys.size();
    const Matrix weights = row_major(scores_, width_).transposed();
    for (std::int64_t at = 0; at < keys.size(); at += step) {
      const Shape shape{std::min(step, keys.size() - at), block_.columns.size()};
      const Matrix tile = as_floats(values_.from(keys.first + at, block_.columns.first), shape);
      gemm::add_scaled_rows(weights.from(0, at), tile, block_.shape(), shape.rows, sums);
    }
  }

  const Call& call_;
  const Block& block_;
  const Tiling& tiling_;
  Matrix keys_;
  Matrix values_;
  std::int64_t rows_;
  bool few_rows_;
  std::int64_t width_;  ///< Floats for each key's scores.
  float* queries_;
  float* scores_;
  float* staging_;  ///< Holds q, k, the mask and v in turn.
  bool has_queries_ = false;
};

}  // namespace

Softmax attend(const Call& call, const Block& block, const Tiling& tiling, float* scratch,
               float* memory) {
  Kernel kernel(call, block, tiling, scratch);
  const Softmax softmax(memory != nullptr ? memory : kernel.spare(), block.shape());
  softmax.reset();
  for_each_run(call, block, Masking::mixed, 1, [&](Range keys, const MaskSummary& summary) {
    kernel.take_in(keys, summary, softmax);
  });
  return softmax;
}

void attend_to_lowest(const Call& call, const Block& block, const Tiling& tiling, float* scratch,
                      const Softmax& softmax) {
  const std::int32_t dtype = call.mask_dtype();
  if (dtype != HOTPLAN_DTYPE_F32 && dtype != HOTPLAN_DTYPE_BF16) return;
  if (softmax.has_in_each_row_a_score_above(kFarAboveLowest)) return;
  Kernel kernel(call, block, tiling, scratch);
  for_each_run(call, block, Masking::lowest, 1, [&](Range keys, const MaskSummary& summary) {
    if (!take_in_absorbed(call, block, keys, softmax)) kernel.take_in(keys, summary, softmax);
  });
}

void run_block(const Call& call, const Block& block, const Tiling& tiling, float* scratch) {
  const Softmax softmax = attend(call, block, tiling, scratch, nullptr);
  attend_to_lowest(call, block, tiling, scratch, softmax);
  write_output(call, block, softmax);
}

void write_output(const Call& call, const Block& block, const Softmax& softmax) {
  softmax.normalize();
  const auto [rows, columns] = block.shape();
  for (std::int64_t row = 0; row < rows; ++row) {
    store_block(softmax.sums() + row * columns, {1, columns},
                call.row(HOTPLAN_ATTENTION_OUT, block, row).from(0, block.columns.first));
  }
}

}  // namespace hotplan::cpu::attention
