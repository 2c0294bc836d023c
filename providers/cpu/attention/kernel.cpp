#include "cpu/attention/kernel.hpp"

#include "cpu/activations.hpp"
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
        rows_(block.rows.size()),
        few_rows_(rows_ <= kFewRows),
        width_(few_rows_ ? rows_ : ceil_div(rows_, kLanes) * kLanes),
        queries_(scratch),
        scores_(queries_ + tiling.rows * tiling.depth),
        staging_(scores_ + tiling.rows * tiling.keys) {}

  /// The part of the scratch that is left for the softmax.
  float* spare() const { return staging_ + tiling_.staging_floats(); }

  void take_in(Range run, const MaskSummary& summary, const Softmax& softmax) {
    for (Range shown = call_.first_in_pool(block_, run); shown.size() > 0;
         shown = call_.first_in_pool(block_, {shown.end, run.end})) {
      for (std::int64_t first = shown.first; first < shown.end; first += tiling_.keys) {
        const Range keys{first, std::min(first + tiling_.keys, shown.end)};
        multiply_keys(keys);
        scale_and_mask(keys, summary.masked_part(keys));
        hide_outside_band(keys);
        softmax.weigh(scores_, keys.size(), width_);
        add_values(keys, softmax.sums());
      }
    }
  }

 private:
  /// A tile of k or v with contiguous f32 rows. Rows that lie far apart tend to evict each other
  /// from the cache, so they are read in place only if few queries reread them.
  Matrix tile_of(std::uint32_t slot, Range keys, Range columns) const {
    for (std::int64_t key = keys.first; key < keys.end;) {
      const Run run = call_.run_from(slot, block_, key);
      const Matrix rows = run.rows.from(0, columns.first);
      const std::int64_t count = std::min(run.count, keys.end - key);
      if (count == keys.size() && rows.dtype == HOTPLAN_DTYPE_F32 && rows.column_stride == 1 &&
          (few_rows_ || rows.row_stride == columns.size())) {
        return rows;
      }
      load_block(rows, {count, columns.size()}, staging_ + (key - keys.first) * columns.size());
      key += count;
    }
    return row_major(staging_, columns.size());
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
      const Matrix tile = tile_of(HOTPLAN_ATTENTION_K, keys, {first, first + depth});
      if (few_rows_) {
        gemm::add_dot_products(tile, row_major(queries_, depth).transposed(), shape, depth,
                               scores_);
      } else {
        gemm::add_scaled_rows(tile, row_major(queries_, width_), shape, depth, scores_);
      }
    }
  }

  /// Leaves tanh(scaled score / softcap). Returns the factor that is still to be applied.
  float squash(std::int64_t count) const {
    float* const scores = scores_;
    const float scale = call_.scale();
    const float inverse = 1 / call_.softcap();
    for_each_index(count, [=](std::int64_t i) {
      scores[i] = hyperbolic_tangent(scores[i] * scale * inverse);
    });
    return call_.softcap();
  }

  /// The mask shows the keys outside of `masked` to every row.
  /// Scores stay in natural units: times log2(e), the most negative finite mask would overflow.
  void scale_and_mask(Range keys, Range masked) const {
    const float scale = call_.softcap() == 0 ? call_.scale() : squash(keys.size() * width_);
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
    if (block_.columns.size() == 0) return;
    // Values that are read in place and lie far apart stay in the cache only a few at a time.
    const bool scattered =
        few_rows_ && call_.run_from(HOTPLAN_ATTENTION_V, block_, keys.first).rows.row_stride !=
                         block_.columns.size();
    const std::int64_t step = scattered ? kFewKeys : keys.size();
    const Matrix weights = row_major(scores_, width_).transposed();
    for (std::int64_t at = 0; at < keys.size(); at += step) {
      const Range part{keys.first + at, std::min(keys.first + at + step, keys.end)};
      const Matrix tile = tile_of(HOTPLAN_ATTENTION_V, part, block_.columns);
      gemm::add_scaled_rows(weights.from(0, at), tile, block_.shape(), part.size(), sums);
    }
  }

  const Call& call_;
  const Block& block_;
  const Tiling& tiling_;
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
  if (block.rows.size() == 0) return;
  const Softmax softmax = attend(call, block, tiling, scratch, nullptr);
  attend_to_lowest(call, block, tiling, scratch, softmax);
  write_output(call, block, softmax);
}

void write_output(const Call& call, const Block& block, const Softmax& softmax) {
  const auto [rows, columns] = block.shape();
  const bool has_sinks = call.has(HOTPLAN_ATTENTION_SINKS) && !block.sequence.is_padding();
  for (std::int64_t row = 0; has_sinks && row < rows; ++row) {
    float sink = 0;
    load_block(call.row(HOTPLAN_ATTENTION_SINKS, block, row), {1, 1}, &sink);
    softmax.add_sink(row, sink);
  }
  if (call.has(HOTPLAN_ATTENTION_LSE) && block.columns.first == 0) {
    for (std::int64_t row = 0; row < rows; ++row) {
      *call.row(HOTPLAN_ATTENTION_LSE, block, row).data<float>() = softmax.log_sum_exp(row);
    }
  }
  if (columns == 0) return;
  softmax.normalize(call.value_scale());
  for (std::int64_t row = 0; row < rows; ++row) {
    store_block(softmax.sums() + row * columns, {1, columns},
                call.row(HOTPLAN_ATTENTION_OUT, block, row).from(0, block.columns.first));
  }
}

}  // namespace hotplan::cpu::attention
