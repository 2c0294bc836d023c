// Cuts a call into tasks by the keys that kv_lengths and the mask leave to each batch entry. The
// longest entries come first, and their keys are split where one block would be too large a share
// of the call (split-KV). The cuts follow from the operands, never from the number of threads, so
// the order of every sum does too.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "cpu/attention/operands.hpp"

namespace hotplan::cpu::attention {

class Schedule {
 public:
  struct Task {
    Block block;                       ///< With only the task's keys.
    std::optional<std::int64_t> part;  ///< If the block is split: the task's own index.
  };
  struct Split {
    Block block;
    Range parts;
  };

  /// It finds any task by its index alone.
  struct Cursor {};

  /// A block is split if it is more than one in this many shares of the call.
  static constexpr std::int64_t kShares = 64;
  /// A part must repay its merging, and few rows do little work for each key.
  static std::int64_t fewest_keys_in_part(std::int64_t rows) { return rows < 16 ? 512 : 256; }

  /// `call` must outlive it.
  Schedule(const Call& call, std::int64_t most_parts);

  std::int64_t task_count() const { return call_.block_count() - split_count_ + part_count_; }
  Task task(std::int64_t index, Cursor& cursor) const;
  std::int64_t part_count() const { return part_count_; }
  /// Of the blocks that are split.
  std::int64_t split_count() const { return split_count_; }
  Split split(std::int64_t index) const;
  double cost() const { return call_.cost(); }

 private:
  struct Entry {
    std::int64_t batch;
    std::int64_t keys;       ///< Estimated, for each of its blocks.
    std::int64_t parts;      ///< Of each of its blocks.
    std::int64_t first_cut;  ///< In cuts_, where it has one fewer than parts.
  };

  std::span<const Entry> longest() const { return std::span(longest_).first(longest_count_); }
  /// Returns the keys of all entries.
  std::int64_t find_longest();
  void cut(const Entry& entry);
  Block block_of(std::int64_t batch, std::int64_t index) const;

  const Call& call_;
  std::int64_t blocks_per_batch_;
  std::int64_t longest_count_ = 0;
  std::int64_t part_count_ = 0;
  std::int64_t split_count_ = 0;
  std::array<Entry, kShares> longest_;            ///< Descending, so the split ones lead.
  std::array<std::int64_t, kShares> in_longest_;  ///< Their numbers in the batch, ascending.
  std::array<std::int64_t, kShares> cuts_;  ///< Keys at which a part ends and the next starts.
};

}  // namespace hotplan::cpu::attention
