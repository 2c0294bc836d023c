#include "cpu/attention/schedule.hpp"

#include <algorithm>
#include <functional>

#include "cpu/attention/mask.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {
namespace {

/// Calls `visit(keys)` for what the first and last rows of a block see. The whole mask could take
/// as long to read as the call, and a poor estimate costs only balance.
template <class Visit>
void sample_keys(const Call& call, const Block& block, const Visit& visit) {
  if (call.mask_dtype() == HOTPLAN_DTYPE_NONE) return visit(block.keys);
  for_each_run(call, block, Masking::mixed, std::max<std::int64_t>(block.rows.size() - 1, 1),
               [&](Range keys, const MaskSummary& /*summary*/) { visit(keys); });
}

}  // namespace

Schedule::Schedule(const Call& call, std::int64_t most_parts)
    : call_(call), blocks_per_batch_(call.blocks_per_batch()) {
  const std::int64_t fewest_keys = fewest_keys_in_part(call.block_shape().rows);
  if (most_parts == 0 || call.most_keys() < 2 * fewest_keys || blocks_per_batch_ >= kShares) return;
  const std::int64_t share = ceil_div(find_longest() * blocks_per_batch_, kShares);
  std::int64_t cuts = 0;
  for (Entry& entry : std::span(longest_).first(longest_count_)) {
    if (entry.keys <= share) break;
    // Each cut has more than a share of the keys before it, so there are fewer than kShares.
    const std::int64_t parts = std::min({ceil_div(entry.keys, share), entry.keys / fewest_keys,
                                         (most_parts - part_count_) / blocks_per_batch_});
    if (parts < 2) break;
    entry.parts = parts;
    entry.first_cut = cuts;
    cut(entry);
    cuts += parts - 1;
    part_count_ += parts * blocks_per_batch_;
    split_count_ += blocks_per_batch_;
  }
}

std::int64_t Schedule::find_longest() {
  std::int64_t total = 0;
  for (std::int64_t batch = 0; batch < call_.size(HOTPLAN_ATTENTION_BATCH); ++batch) {
    Entry entry{.batch = batch, .keys = 0, .parts = 1, .first_cut = 0};
    sample_keys(call_, block_of(batch, 0), [&](Range keys) { entry.keys += keys.size(); });
    total += entry.keys;
    const std::span kept = std::span(longest_).first(longest_count_);
    const std::int64_t place =
        std::ranges::upper_bound(kept, entry.keys, std::greater(), &Entry::keys) - kept.begin();
    if (place == kShares) continue;
    longest_count_ = std::min(longest_count_ + 1, kShares);
    std::shift_right(longest_.begin() + place, longest_.begin() + longest_count_, 1);
    longest_[place] = entry;
  }
  std::ranges::transform(longest(), in_longest_.begin(), &Entry::batch);
  std::sort(in_longest_.begin(), in_longest_.begin() + longest_count_);
  return total;
}

void Schedule::cut(const Entry& entry) {
  const std::int64_t step = entry.keys / entry.parts;
  std::int64_t made = 0;
  std::int64_t passed = 0;
  sample_keys(call_, block_of(entry.batch, 0), [&](Range keys) {
    for (; made + 1 < entry.parts && (made + 1) * step < passed + keys.size(); ++made) {
      cuts_[entry.first_cut + made] = keys.first + (made + 1) * step - passed;
    }
    passed += keys.size();
  });
}

Block Schedule::block_of(std::int64_t batch, std::int64_t index) const {
  return call_.block(call_.batch_entry(batch), index);
}

Schedule::Task Schedule::task(std::int64_t index, Cursor& /*cursor*/) const {
  std::int64_t rest = index;
  for (const Entry& entry : longest()) {
    if (const std::int64_t tasks = entry.parts * blocks_per_batch_; rest >= tasks) {
      rest -= tasks;
      continue;
    }
    Block block = block_of(entry.batch, rest / entry.parts);
    if (entry.parts == 1) return {block, std::nullopt};
    const std::int64_t part = rest % entry.parts;
    const Range all = block.keys;
    const auto cut_before = [&](std::int64_t next) {
      return std::clamp(cuts_[entry.first_cut + next - 1], all.first, all.end);
    };
    if (part > 0) block.keys.first = cut_before(part);
    if (part + 1 < entry.parts) block.keys.end = cut_before(part + 1);
    return {block, index};
  }
  // The other entries follow in their own order.
  std::int64_t batch = rest / blocks_per_batch_;
  for (const std::int64_t done : std::span(in_longest_).first(longest_count_)) {
    if (done <= batch) ++batch;
  }
  return {block_of(batch, rest % blocks_per_batch_), std::nullopt};
}

Schedule::Split Schedule::split(std::int64_t index) const {
  std::int64_t first = 0;
  for (const Entry& earlier : longest().first(index / blocks_per_batch_)) {
    first += earlier.parts * blocks_per_batch_;
  }
  const Entry& entry = longest_[index / blocks_per_batch_];
  first += index % blocks_per_batch_ * entry.parts;
  return {block_of(entry.batch, index % blocks_per_batch_), {first, first + entry.parts}};
}

}  // namespace hotplan::cpu::attention
