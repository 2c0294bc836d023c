#include "cuda/attention/split_model.hpp"

#include <algorithm>

#include "cuda/attention/schedule.hpp"

namespace hotplan::cuda::attention {

std::int64_t partial_set_bytes(const Arguments& args) {
  return args.groups * args.rows() * PartialRows::row_bytes(static_cast<int>(args.value_depth));
}

int longest_key_range(const Arguments& args) {
  const std::int64_t keys =
      args.causal == HOTPLAN_CAUSAL_TOP_LEFT ? std::min(args.keys, args.queries) : args.keys;
  return static_cast<int>(std::min(keys, args.window + args.queries));
}

UniformSplits choose_uniform_splits(const Arguments& args, const SplitModel& model,
                                    std::int64_t workspace_bytes) {
  const int keys = longest_key_range(args);
  const int batch = static_cast<int>(args.batch);
  const int tiles = batch * model.tiles;
  const std::int64_t set_bytes = partial_set_bytes(args);
  const auto timed = [&](int splits) {
    const float length = model.job_length(keys, splits);
    const float total = length * static_cast<float>(tiles * splits);
    return UniformSplits{splits, model.microseconds({total, length, tiles * splits, total,
                                                     splits == 1 ? 0 : batch * splits},
                                                    static_cast<float>(set_bytes))};
  };
  UniformSplits best = timed(1);
  // The host takes longer to launch the merge than these would gain.
  constexpr int kMostUnsplitKeys = 256;
  if (keys <= kMostUnsplitKeys) return best;
  // Under a diagonal, tiles of many lengths fill each other's gaps.
  const bool tiles_alike = args.causal == HOTPLAN_CAUSAL_NONE || keys >= 4 * args.queries;
  if (workspace_bytes == 0 || tiles > (tiles_alike ? 2 * model.slots : model.slots / 2))
    return best;
  const int most = static_cast<int>(
      std::min<std::int64_t>(keys / kLeastKeysOfSplit, workspace_bytes / (batch * set_bytes)));
  for (const int eighths_of_waves : {1, 2, 4, 8, 16, 24, 32}) {
    const int splits = std::min(model.slots * eighths_of_waves / 8 / tiles, most);
    if (splits <= best.count) continue;
    if (const UniformSplits other = timed(splits); other.microseconds < best.microseconds)
      best = other;
  }
  return best;
}

}  // namespace hotplan::cuda::attention
