// An attention as the algorithms see it: blocks of query rows that share their keys and values.
#pragma once

#include <hotplan/ops/attention.h>
#include <hotplan/sdk/problem.hpp>

#include <cstdint>

#include "cpu/matrix.hpp"

namespace hotplan::cpu::attention {

struct Range {
  std::int64_t first = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - first; }
};

/// Some rows of one group of heads, and some columns of their output. A group's heads read the
/// same keys and values; its rows are the first query of each head, then the second, and so on.
struct Block {
  std::int64_t batch = 0;
  std::int64_t first_head = 0;  ///< Of the group.
  Range rows;
  Range columns;
  Range keys;                 ///< Those that any of the rows sees. The size is never negative.
  std::int64_t diagonal = 0;  ///< With causal: the last key that query 0 sees.

  Shape shape() const { return {rows.size(), columns.size()}; }
};

class Call {
 public:
  /// Cuts the output into blocks of at most `largest`.
  Call(const sdk::Launch& launch, Shape largest);

  std::int64_t size(std::uint32_t slot) const { return launch_.problem().size(slot); }
  float scale() const { return static_cast<float>(launch_.scalar(HOTPLAN_ATTENTION_SCALE)); }
  /// HOTPLAN_DTYPE_NONE without a mask.
  std::int32_t mask_dtype() const;

  /// The blocks of a batch entry are numbered one after another.
  std::int64_t blocks_per_batch() const;
  std::int64_t block_count() const { return size(HOTPLAN_ATTENTION_BATCH) * blocks_per_batch(); }
  /// Within a group the last rows come first, since with causal they take longest.
  Block block(std::int64_t index) const;
  /// The shape of the largest block.
  Shape block_shape() const { return shape_; }
  /// At least as many as any block sees.
  std::int64_t most_keys() const;
  /// Of the whole call, in parallel_for's unit.
  double cost() const;

  /// One row of q, mask or out. `row` counts from the block's first.
  Matrix row(std::uint32_t slot, const Block& block, std::int64_t row) const;
  Matrix keys(const Block& block) const;
  Matrix values(const Block& block) const;
  /// The rows that causal and window let see `key`, counted from the block's first.
  Range rows_seeing(const Block& block, std::int64_t key) const;
  /// Whether they let every row see all of `keys`.
  bool inside_band(const Block& block, Range keys) const;

 private:
  Matrix head(std::uint32_t slot, std::int64_t batch, std::int64_t head) const;
  std::int64_t length(std::int64_t batch) const;

  sdk::Launch launch_;
  std::int64_t causal_;
  std::int64_t window_;
  std::int64_t group_heads_;
  std::int64_t group_rows_;
  Shape shape_;
};

}  // namespace hotplan::cpu::attention
