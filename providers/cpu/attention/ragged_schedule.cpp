#include "cpu/attention/ragged_schedule.hpp"

#include <algorithm>
#include <cmath>

namespace hotplan::cpu::attention {

template <class Visit>
void RaggedSchedule::for_each_sequence(const Visit& visit) const {
  Sequence sequence;
  for (std::int64_t index = -1; index <= call_.size(HOTPLAN_ATTENTION_BATCH); ++index) {
    sequence = call_.sequence(index, sequence.queries.end);
    if (sequence.queries.size() == 0) continue;
    visit(sequence, call_.blocks_for(sequence.queries.size()), call_.block(sequence, 0));
  }
}

RaggedSchedule::RaggedSchedule(const Call& call, std::int64_t most_parts) : call_(call) {
  // The block with the last rows sees the most keys, but may have only a few of those rows.
  const auto rows_of = [&](const Block& last) {
    return std::min(last.rows.end, call.block_shape().rows);
  };
  double dearest = 0;
  for_each_sequence([&](const Sequence& /*sequence*/, std::int64_t blocks, const Block& last) {
    const double cost = call.cost(rows_of(last), last.keys.size());
    block_count_ += blocks;
    cost_ += cost * static_cast<double>(blocks);
    dearest = std::max(dearest, cost);
  });
  const double share = cost_ / Schedule::kShares;
  if (most_parts == 0 || dearest <= share) return;
  for_each_sequence([&](const Sequence& sequence, std::int64_t blocks, const Block& last) {
    const double shares = std::ceil(call.cost(rows_of(last), last.keys.size()) / share);
    const std::int64_t parts =
        std::min({static_cast<std::int64_t>(shares),
                  last.keys.size() / Schedule::fewest_keys_in_part(rows_of(last)),
                  (most_parts - part_count_) / blocks});
    if (parts < 2 || entry_count_ == std::ssize(entries_)) return;
    entries_[entry_count_++] = {sequence, blocks, parts};
    split_count_ += blocks;
    part_count_ += blocks * parts;
  });
}

Schedule::Task RaggedSchedule::task(std::int64_t index, Cursor& cursor) const {
  std::int64_t rest = index;
  for (const auto& [sequence, blocks, parts] : std::span(entries_).first(entry_count_)) {
    if (rest >= blocks * parts) {
      rest -= blocks * parts;
      continue;
    }
    Block block = call_.block(sequence, rest / parts);
    const Range all = block.keys;
    const std::int64_t part = rest % parts;
    block.keys = {all.first + all.size() * part / parts,
                  all.first + all.size() * (part + 1) / parts};
    return {block, index};
  }
  while (rest >= cursor.tasks.end) {
    // Only if another thread has changed q_starts during the call.
    if (cursor.next > call_.size(HOTPLAN_ATTENTION_BATCH)) return {};
    cursor.sequence = call_.sequence(cursor.next++, cursor.sequence.queries.end);
    if (cursor.splits_passed < entry_count_ &&
        entries_[cursor.splits_passed].sequence.index == cursor.sequence.index) {
      ++cursor.splits_passed;
      continue;
    }
    cursor.tasks = {cursor.tasks.end,
                    cursor.tasks.end + call_.blocks_for(cursor.sequence.queries.size())};
  }
  return {call_.block(cursor.sequence, rest - cursor.tasks.first), std::nullopt};
}

Schedule::Split RaggedSchedule::split(std::int64_t index) const {
  std::int64_t first = 0;
  const Entry* entry = entries_.data();
  for (; index >= entry->blocks; ++entry) {
    index -= entry->blocks;
    first += entry->blocks * entry->parts;
  }
  first += index * entry->parts;
  return {call_.block(entry->sequence, index), {first, first + entry->parts}};
}

}  // namespace hotplan::cpu::attention
