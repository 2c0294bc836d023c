// Cuts a varlen_attention into tasks, in memory that does not grow with the number of sequences.
// Keys are split as in schedule.hpp, so the order of every sum follows from the operands alone.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/attention/schedule.hpp"

namespace hotplan::cpu::attention {

class RaggedSchedule {
 public:
  /// Where one worker has got to among the sequences. It asks for tasks in ascending order.
  struct Cursor {
    std::int64_t next = -1;  ///< The index of the sequence after this one.
    Sequence sequence{};
    Range tasks{};  ///< Counted from the first that is no part.
    std::int64_t splits_passed = 0;
  };

  /// `call` must outlive it.
  RaggedSchedule(const Call& call, std::int64_t most_parts);

  /// The parts of split blocks come first.
  std::int64_t task_count() const { return block_count_ - split_count_ + part_count_; }
  Schedule::Task task(std::int64_t index, Cursor& cursor) const;
  std::int64_t part_count() const { return part_count_; }
  std::int64_t split_count() const { return split_count_; }
  Schedule::Split split(std::int64_t index) const;
  /// In parallel_for's unit.
  double cost() const { return cost_; }

 private:
  /// A sequence whose blocks are split.
  struct Entry {
    Sequence sequence;
    std::int64_t blocks;
    std::int64_t parts;  ///< Of each block.
  };

  /// Calls `visit(sequence, blocks, longest block)` for each one that has queries, padding too.
  template <class Visit>
  void for_each_sequence(const Visit& visit) const;

  const Call& call_;
  double cost_ = 0;
  std::int64_t block_count_ = 0;
  std::int64_t split_count_ = 0;
  std::int64_t part_count_ = 0;
  std::int64_t entry_count_ = 0;
  std::array<Entry, Schedule::kShares> entries_;  ///< In the order of the sequences.
};

}  // namespace hotplan::cpu::attention
