// An attention as the algorithms see it: blocks of query rows that share their keys and values.
#pragma once

#include <hotplan/ops/attention.h>
#include <hotplan/sdk/problem.hpp>

#include <array>
#include <cstdint>

#include "cpu/matrix.hpp"

namespace hotplan::cpu::attention {

struct Range {
  std::int64_t first = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - first; }
};

/// A batch entry of attention, or a sequence of varlen_attention.
struct Sequence {
  std::int64_t index = 0;
  Range queries;  ///< Its rows of q.
  Range keys;     ///< Its rows of k and v. Paged keys count from 0.

  /// Rows of a varlen_attention that belong to no sequence. They see no key and no sink.
  bool is_padding() const { return index < 0; }
};

/// Some rows of one group of heads, and some columns of their output. A group's heads read the
/// same keys and values; its rows are the first query of each head, then the second, and so on.
struct Block {
  Sequence sequence;
  std::int64_t first_head = 0;  ///< Of the group.
  Range rows;
  Range columns;
  Range keys;  ///< Those that any of the rows sees, from the sequence's first. The size is never
               ///< negative.
  std::int64_t diagonal = 0;  ///< With causal: the last key that query 0 sees.

  Shape shape() const { return {rows.size(), columns.size()}; }
};

/// Keys or values that are evenly spaced in memory.
struct Run {
  Matrix rows;
  std::int64_t count;
};

/// Of either op. Slots and sizes go by attention's names: a varlen_attention's sequences are its
/// batch, its tokens s_q, and the most keys that a sequence can have s_kv.
class Call {
 public:
  /// Cuts the output into blocks of at most `largest`.
  Call(const sdk::Launch& launch, Shape largest);

  std::int64_t size(std::uint32_t slot) const { return sizes_[slot]; }
  bool has(std::uint32_t slot) const { return operands_[slot].rows.present(); }
  /// With k's own.
  float scale() const { return scale_; }
  /// 0 for none.
  float softcap() const { return softcap_; }
  float value_scale() const { return value_scale_; }
  /// HOTPLAN_DTYPE_NONE without a mask.
  std::int32_t mask_dtype() const { return operands_[HOTPLAN_ATTENTION_MASK].rows.dtype; }

  /// Of attention.
  Sequence batch_entry(std::int64_t index) const;
  /// Of varlen_attention, from the row at which the one before it ends. The indices before the
  /// first and after the last give the padding.
  Sequence sequence(std::int64_t index, std::int64_t first_query) const;
  std::int64_t blocks_for(std::int64_t queries) const;
  /// Within a group the last rows come first, since with causal they take longest.
  Block block(const Sequence& sequence, std::int64_t index) const;
  /// The shape of the largest block.
  Shape block_shape() const { return shape_; }
  /// At least as many as any block sees.
  std::int64_t most_keys() const;
  /// Of a block, in parallel_for's unit.
  double cost(std::int64_t rows, std::int64_t keys) const;

  /// These four are for attention, whose batch entries have their blocks one after another.
  std::int64_t blocks_per_batch() const { return blocks_for(size(HOTPLAN_ATTENTION_S_Q)); }
  std::int64_t block_count() const { return size(HOTPLAN_ATTENTION_BATCH) * blocks_per_batch(); }
  Block block(std::int64_t index) const;
  double cost() const {
    return static_cast<double>(block_count()) * cost(shape_.rows, most_keys());
  }

  /// One row of q, mask, out, sinks or lse. `row` counts from the block's first.
  Matrix row(std::uint32_t slot, const Block& block, std::int64_t row) const;
  /// Of k or v, from `key` up to the end of its page.
  Run run_from(std::uint32_t slot, const Block& block, std::int64_t key) const;
  /// The first of `keys` that follow one another in pages of the pool. Empty if there are none.
  Range first_in_pool(const Block& block, Range keys) const;
  /// The rows that causal and window let see `key`, counted from the block's first.
  Range rows_seeing(const Block& block, std::int64_t key) const;
  /// Whether they let every row see all of `keys`.
  bool inside_band(const Block& block, Range keys) const;

 private:
  struct Operand {
    Matrix rows;
    std::int64_t head_stride = 0;
    std::int64_t batch_stride = 0;  ///< For a paged k or v: of its pages.
  };
  /// Of i32. Absent if it has no type.
  using Indices = Matrix;

  void read_attention(const sdk::Launch& launch);
  void read_varlen_attention(const sdk::Launch& launch);
  std::int64_t readers(std::uint32_t heads_slot) const;
  std::int64_t column_blocks() const;
  std::int64_t page_of(const Block& block, std::int64_t key) const;

  std::array<Operand, HOTPLAN_ATTENTION_LSE + 1> operands_;
  std::array<std::int64_t, HOTPLAN_ATTENTION_D_V + 1> sizes_{};
  Indices lengths_;
  Indices q_starts_;
  Indices kv_starts_;
  Indices page_table_;
  std::int64_t pages_ = 0;
  std::int64_t page_size_ = 0;
  float scale_ = 0;
  float softcap_ = 0;
  float value_scale_ = 1;
  std::int64_t causal_;
  std::int64_t window_;
  std::int64_t group_heads_ = 1;
  Shape shape_{};
};

}  // namespace hotplan::cpu::attention
