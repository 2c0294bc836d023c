#include "cpu/attention/operands.hpp"

#include <hotplan/ops/varlen_attention.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {
namespace {

/// In place of a dimension that the operand lacks.
constexpr int kNone = -1;

std::int64_t stride_of(const sdk::Launch& launch, std::uint32_t slot, int dim) {
  return dim == kNone || !launch.problem().has(slot) ? 0
                                                     : launch.problem().operand(slot).strides[dim];
}

Matrix matrix_of(const sdk::Launch& launch, std::uint32_t slot, int rows, int columns = kNone) {
  if (!launch.problem().has(slot)) return {};
  return {launch.buffer<std::byte>(slot), 0, stride_of(launch, slot, rows),
          stride_of(launch, slot, columns), launch.problem().operand(slot).dtype};
}

std::int64_t index_at(const Matrix& indices, std::int64_t row, std::int64_t column = 0) {
  return *indices.from(row, column).data<const std::int32_t>();
}

}  // namespace

Call::Call(const sdk::Launch& launch, Shape largest)
    : causal_(launch.problem().option(HOTPLAN_ATTENTION_CAUSAL)),
      window_(launch.problem().option(HOTPLAN_ATTENTION_WINDOW)) {
  if (launch.problem().op() == HOTPLAN_OP_ATTENTION) {
    read_attention(launch);
  } else {
    read_varlen_attention(launch);
  }
  if (launch.problem().option(HOTPLAN_ATTENTION_CAPPED) != 0) {
    softcap_ = static_cast<float>(launch.scalar(HOTPLAN_ATTENTION_SOFTCAP));
  }
  group_heads_ = std::gcd(readers(HOTPLAN_ATTENTION_KV_HEADS), readers(HOTPLAN_ATTENTION_V_HEADS));
  shape_ = {std::min(largest.rows, group_heads_ * size(HOTPLAN_ATTENTION_S_Q)),
            std::min(largest.columns, size(HOTPLAN_ATTENTION_D_V))};
}

void Call::read_attention(const sdk::Launch& launch) {
  for (std::uint32_t slot = 0; slot < sizes_.size(); ++slot)
    sizes_[slot] = launch.problem().size(slot);
  const auto read = [&](std::uint32_t slot, int columns) {
    operands_[slot] = {matrix_of(launch, slot, 2, columns), stride_of(launch, slot, 1),
                       stride_of(launch, slot, 0)};
  };
  for (const std::uint32_t slot : {HOTPLAN_ATTENTION_Q, HOTPLAN_ATTENTION_K, HOTPLAN_ATTENTION_V,
                                   HOTPLAN_ATTENTION_MASK, HOTPLAN_ATTENTION_OUT}) {
    read(slot, 3);
  }
  read(HOTPLAN_ATTENTION_LSE, kNone);
  operands_[HOTPLAN_ATTENTION_SINKS] = {matrix_of(launch, HOTPLAN_ATTENTION_SINKS, kNone),
                                        stride_of(launch, HOTPLAN_ATTENTION_SINKS, 0)};
  lengths_ = matrix_of(launch, HOTPLAN_ATTENTION_KV_LENGTHS, 0);
  scale_ = static_cast<float>(launch.scalar(HOTPLAN_ATTENTION_SCALE));
}

void Call::read_varlen_attention(const sdk::Launch& launch) {
  const sdk::Problem problem = launch.problem();
  lengths_ = matrix_of(launch, HOTPLAN_VARLEN_KV_LENGTHS, 0);
  q_starts_ = matrix_of(launch, HOTPLAN_VARLEN_Q_STARTS, 0);
  kv_starts_ = matrix_of(launch, HOTPLAN_VARLEN_KV_STARTS, 0);
  page_table_ = matrix_of(launch, HOTPLAN_VARLEN_PAGE_TABLE, 0, 1);
  pages_ = problem.size(HOTPLAN_VARLEN_PAGES);
  page_size_ = problem.size(HOTPLAN_VARLEN_PAGE_SIZE);
  // No length passes this, and the product below cannot overflow.
  constexpr std::int64_t kLongest = std::numeric_limits<std::int32_t>::max();
  const std::int64_t most_keys = page_table_.present()
                                     ? std::min(problem.size(HOTPLAN_VARLEN_MOST_PAGES), kLongest) *
                                           std::min(page_size_, kLongest)
                                     : problem.size(HOTPLAN_VARLEN_KV_TOKENS);
  sizes_ = {problem.size(HOTPLAN_VARLEN_SEQUENCES), problem.size(HOTPLAN_VARLEN_HEADS),
            problem.size(HOTPLAN_VARLEN_KV_HEADS),  problem.size(HOTPLAN_VARLEN_KV_HEADS),
            problem.size(HOTPLAN_VARLEN_TOKENS),    most_keys,
            problem.size(HOTPLAN_VARLEN_D_QK),      problem.size(HOTPLAN_VARLEN_D_V)};

  const auto by_token = [&](std::uint32_t slot, int columns) {
    return Operand{matrix_of(launch, slot, 0, columns), stride_of(launch, slot, 1)};
  };
  const auto cache = [&](std::uint32_t slot) {
    if (!page_table_.present()) return by_token(slot, 2);
    return Operand{matrix_of(launch, slot, 1, 3), stride_of(launch, slot, 2),
                   stride_of(launch, slot, 0)};
  };
  operands_[HOTPLAN_ATTENTION_Q] = by_token(HOTPLAN_VARLEN_Q, 2);
  operands_[HOTPLAN_ATTENTION_K] = cache(HOTPLAN_VARLEN_K);
  operands_[HOTPLAN_ATTENTION_V] = cache(HOTPLAN_VARLEN_V);
  operands_[HOTPLAN_ATTENTION_OUT] = by_token(HOTPLAN_VARLEN_OUT, 2);
  operands_[HOTPLAN_ATTENTION_LSE] = by_token(HOTPLAN_VARLEN_LSE, kNone);
  operands_[HOTPLAN_ATTENTION_SINKS] = {matrix_of(launch, HOTPLAN_VARLEN_SINKS, kNone),
                                        stride_of(launch, HOTPLAN_VARLEN_SINKS, 0)};
  scale_ = static_cast<float>(launch.scalar(HOTPLAN_ATTENTION_SCALE) *
                              launch.scalar(HOTPLAN_VARLEN_K_SCALE));
  value_scale_ = static_cast<float>(launch.scalar(HOTPLAN_VARLEN_V_SCALE));
}

/// How many query heads read each head of k or v.
std::int64_t Call::readers(std::uint32_t heads_slot) const {
  return size(HOTPLAN_ATTENTION_HEADS) / size(heads_slot);
}

/// An out without columns still has an lse.
std::int64_t Call::column_blocks() const {
  return shape_.columns == 0 ? 1 : ceil_div(size(HOTPLAN_ATTENTION_D_V), shape_.columns);
}

Sequence Call::batch_entry(std::int64_t index) const {
  std::int64_t length = size(HOTPLAN_ATTENTION_S_KV);
  if (lengths_.present()) length = std::clamp<std::int64_t>(index_at(lengths_, index), 0, length);
  return {index, {0, size(HOTPLAN_ATTENTION_S_Q)}, {0, length}};
}

Sequence Call::sequence(std::int64_t index, std::int64_t first_query) const {
  Range queries{first_query, size(HOTPLAN_ATTENTION_S_Q)};
  if (index == size(HOTPLAN_ATTENTION_BATCH)) return {-1, queries, {}};
  queries.end = std::clamp(index_at(q_starts_, index + 1), queries.first, queries.end);
  if (index < 0) return {index, queries, {}};
  Range keys{0, size(HOTPLAN_ATTENTION_S_KV)};
  if (kv_starts_.present()) {
    keys.first = std::clamp(index_at(kv_starts_, index), keys.first, keys.end);
    keys.end = std::clamp(index_at(kv_starts_, index + 1), keys.first, keys.end);
  } else if (!page_table_.present()) {
    keys = queries;
  }
  if (lengths_.present())
    keys.end = std::clamp(keys.first + index_at(lengths_, index), keys.first, keys.end);
  return {index, queries, keys};
}

std::int64_t Call::blocks_for(std::int64_t queries) const {
  return (size(HOTPLAN_ATTENTION_HEADS) / group_heads_) *
         ceil_div(group_heads_ * queries, shape_.rows) * column_blocks();
}

Block Call::block(std::int64_t index) const {
  const std::int64_t per_batch = blocks_per_batch();
  return block(batch_entry(index / per_batch), index % per_batch);
}

Block Call::block(const Sequence& sequence, std::int64_t index) const {
  const std::int64_t group_rows = group_heads_ * sequence.queries.size();
  const std::int64_t across = column_blocks();
  const std::int64_t down = ceil_div(group_rows, shape_.rows);
  const std::int64_t column = index % across * shape_.columns;
  const std::int64_t row = (down - 1 - index / across % down) * shape_.rows;

  Block block;
  block.sequence = sequence;
  block.first_head = index / across / down * group_heads_;
  block.rows = {row, std::min(row + shape_.rows, group_rows)};
  block.columns = {column, std::min(column + shape_.columns, size(HOTPLAN_ATTENTION_D_V))};
  block.keys = {0, sequence.keys.size()};
  if (causal_ == HOTPLAN_CAUSAL_NONE) return block;

  if (causal_ == HOTPLAN_CAUSAL_BOTTOM_RIGHT)
    block.diagonal = block.keys.end - sequence.queries.size();
  const auto past_diagonal = [&](std::int64_t at) {
    return block.diagonal + at / group_heads_ + 1;
  };
  block.keys.end = std::clamp<std::int64_t>(past_diagonal(block.rows.end - 1), 0, block.keys.end);
  if (window_ != 0) {
    block.keys.first = std::clamp<std::int64_t>(past_diagonal(row) - window_, 0, block.keys.end);
  }
  return block;
}

std::int64_t Call::most_keys() const {
  const std::int64_t keys = size(HOTPLAN_ATTENTION_S_KV);
  return window_ == 0 ? keys : std::min(keys, window_ + shape_.rows);
}

double Call::cost(std::int64_t rows, std::int64_t keys) const {
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  return real(size(HOTPLAN_ATTENTION_D_QK) + shape_.columns) *
         (real(rows) * real(keys) + kElementCost * (real(rows) + real(keys)));
}

Matrix Call::row(std::uint32_t slot, const Block& block, std::int64_t row) const {
  const Operand& operand = operands_[slot];
  const std::int64_t at = block.rows.first + row;
  Matrix found = operand.rows.from(block.sequence.queries.first + at / group_heads_, 0);
  found.offset += block.sequence.index * operand.batch_stride +
                  (block.first_head + at % group_heads_) * operand.head_stride;
  return found;
}

std::int64_t Call::page_of(const Block& block, std::int64_t key) const {
  return index_at(page_table_, block.sequence.index, key / page_size_);
}

Run Call::run_from(std::uint32_t slot, const Block& block, std::int64_t key) const {
  const Operand& operand = operands_[slot];
  const bool paged = page_table_.present();
  const std::int64_t row = paged ? key % page_size_ : block.sequence.keys.first + key;
  // Clamped although it has been checked, as another thread may be writing to the table.
  const std::int64_t batch =
      paged ? std::clamp<std::int64_t>(page_of(block, key), 0, pages_ - 1) : block.sequence.index;
  const std::int64_t head =
      block.first_head /
      readers(slot == HOTPLAN_ATTENTION_K ? HOTPLAN_ATTENTION_KV_HEADS : HOTPLAN_ATTENTION_V_HEADS);
  Run run{operand.rows.from(row, 0), (paged ? page_size_ : block.sequence.keys.end) - row};
  run.rows.offset += batch * operand.batch_stride + head * operand.head_stride;
  return run;
}

Range Call::first_in_pool(const Block& block, Range keys) const {
  if (!page_table_.present()) return keys;
  const auto skip_while = [&](std::int64_t key, bool in_pool) {
    for (; key < keys.end; key += page_size_ - key % page_size_) {
      const std::int64_t page = page_of(block, key);
      if ((page >= 0 && page < pages_) != in_pool) return key;
    }
    return keys.end;
  };
  const std::int64_t first = skip_while(keys.first, false);
  return {first, skip_while(first, true)};
}

Range Call::rows_seeing(const Block& block, std::int64_t key) const {
  const std::int64_t rows = block.rows.size();
  if (causal_ == HOTPLAN_CAUSAL_NONE) return {0, rows};
  const auto first_row_of = [&](std::int64_t query) {
    const std::int64_t at = std::clamp<std::int64_t>(query, 0, block.sequence.queries.size());
    return std::clamp<std::int64_t>(at * group_heads_ - block.rows.first, 0, rows);
  };
  const std::int64_t query = key - block.diagonal;
  return {first_row_of(query), window_ == 0 ? rows : first_row_of(query + window_)};
}

bool Call::inside_band(const Block& block, Range keys) const {
  return rows_seeing(block, keys.first).size() == block.rows.size() &&
         rows_seeing(block, keys.end - 1).size() == block.rows.size();
}

}  // namespace hotplan::cpu::attention
