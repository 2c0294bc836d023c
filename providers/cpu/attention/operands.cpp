#include "cpu/attention/operands.hpp"

#include <algorithm>
#include <numeric>

#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {
namespace {

/// How many query heads read each head of k or v.
std::int64_t readers(const sdk::Problem& problem, std::uint32_t heads_slot) {
  return problem.size(HOTPLAN_ATTENTION_HEADS) / problem.size(heads_slot);
}

}  // namespace

Call::Call(const sdk::Launch& launch, Shape largest)
    : launch_(launch),
      causal_(launch.problem().option(HOTPLAN_ATTENTION_CAUSAL)),
      window_(launch.problem().option(HOTPLAN_ATTENTION_WINDOW)),
      group_heads_(std::gcd(readers(launch.problem(), HOTPLAN_ATTENTION_KV_HEADS),
                            readers(launch.problem(), HOTPLAN_ATTENTION_V_HEADS))),
      group_rows_(group_heads_ * size(HOTPLAN_ATTENTION_S_Q)),
      shape_{std::min(largest.rows, group_rows_),
             std::min(largest.columns, size(HOTPLAN_ATTENTION_D_V))} {}

std::int32_t Call::mask_dtype() const {
  if (!launch_.problem().has(HOTPLAN_ATTENTION_MASK)) return HOTPLAN_DTYPE_NONE;
  return launch_.problem().operand(HOTPLAN_ATTENTION_MASK).dtype;
}

std::int64_t Call::blocks_per_batch() const {
  return (size(HOTPLAN_ATTENTION_HEADS) / group_heads_) * ceil_div(group_rows_, shape_.rows) *
         ceil_div(size(HOTPLAN_ATTENTION_D_V), shape_.columns);
}

Block Call::block(std::int64_t index) const {
  const std::int64_t across = ceil_div(size(HOTPLAN_ATTENTION_D_V), shape_.columns);
  const std::int64_t down = ceil_div(group_rows_, shape_.rows);
  const std::int64_t column = index % across * shape_.columns;
  const std::int64_t row = (down - 1 - index / across % down) * shape_.rows;
  const std::int64_t flat_head = index / across / down * group_heads_;

  Block block;
  block.batch = flat_head / size(HOTPLAN_ATTENTION_HEADS);
  block.first_head = flat_head % size(HOTPLAN_ATTENTION_HEADS);
  block.rows = {row, std::min(row + shape_.rows, group_rows_)};
  block.columns = {column, std::min(column + shape_.columns, size(HOTPLAN_ATTENTION_D_V))};
  block.keys = {0, length(block.batch)};
  if (causal_ == HOTPLAN_CAUSAL_NONE) return block;

  if (causal_ == HOTPLAN_CAUSAL_BOTTOM_RIGHT) {
    block.diagonal = block.keys.end - size(HOTPLAN_ATTENTION_S_Q);
  }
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

double Call::cost() const {
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const double rows = real(shape_.rows);
  const double keys = real(most_keys());
  return real(block_count()) * real(size(HOTPLAN_ATTENTION_D_QK) + shape_.columns) *
         (rows * keys + kElementCost * (rows + keys));
}

Matrix Call::row(std::uint32_t slot, const Block& block, std::int64_t row) const {
  const std::int64_t at = block.rows.first + row;
  return head(slot, block.batch, block.first_head + at % group_heads_).from(at / group_heads_, 0);
}

Matrix Call::keys(const Block& block) const {
  return head(HOTPLAN_ATTENTION_K, block.batch,
              block.first_head / readers(launch_.problem(), HOTPLAN_ATTENTION_KV_HEADS));
}

Matrix Call::values(const Block& block) const {
  return head(HOTPLAN_ATTENTION_V, block.batch,
              block.first_head / readers(launch_.problem(), HOTPLAN_ATTENTION_V_HEADS));
}

Range Call::rows_seeing(const Block& block, std::int64_t key) const {
  const std::int64_t rows = block.rows.size();
  if (causal_ == HOTPLAN_CAUSAL_NONE) return {0, rows};
  const auto first_row_of = [&](std::int64_t query) {
    const std::int64_t at = std::clamp<std::int64_t>(query, 0, size(HOTPLAN_ATTENTION_S_Q));
    return std::clamp<std::int64_t>(at * group_heads_ - block.rows.first, 0, rows);
  };
  const std::int64_t query = key - block.diagonal;
  return {first_row_of(query), window_ == 0 ? rows : first_row_of(query + window_)};
}

bool Call::inside_band(const Block& block, Range keys) const {
  return rows_seeing(block, keys.first).size() == block.rows.size() &&
         rows_seeing(block, keys.end - 1).size() == block.rows.size();
}

Matrix Call::head(std::uint32_t slot, std::int64_t batch, std::int64_t head) const {
  const hotplan_layout& layout = launch_.problem().operand(slot);
  return {launch_.buffer<std::byte>(slot), batch * layout.strides[0] + head * layout.strides[1],
          layout.strides[2], layout.strides[3], layout.dtype};
}

std::int64_t Call::length(std::int64_t batch) const {
  const std::int64_t keys = size(HOTPLAN_ATTENTION_S_KV);
  const auto* const lengths = launch_.buffer<const std::int32_t>(HOTPLAN_ATTENTION_KV_LENGTHS);
  if (lengths == nullptr) return keys;
  const std::int64_t stride = launch_.problem().operand(HOTPLAN_ATTENTION_KV_LENGTHS).strides[0];
  return std::clamp<std::int64_t>(lengths[batch * stride], 0, keys);
}

}  // namespace hotplan::cpu::attention
