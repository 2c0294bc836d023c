// Whether a plan for many queries holds workspace. One that does costs each launch an event, so a
// dense problem gets it only if it may split its keys.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/attention/passes.hpp"

namespace hotplan::cuda::attention {

/// Whether the rows make at most two waves of tiles, and the keys are many beside them.
inline bool may_split(const sdk::Problem& problem, std::int64_t batch, std::int64_t queries,
                      int multiprocessors) {
  constexpr std::int64_t kMostRows = 256;
  constexpr std::int64_t kLeastKeys = 512;
  constexpr std::int64_t kKeysPerRow = 16;
  const std::int64_t rows =
      batch * problem.size(HOTPLAN_ATTENTION_HEADS) * queries / multiprocessors;
  return rows <= kMostRows &&
         problem.size(HOTPLAN_ATTENTION_S_KV) >= std::max(kLeastKeys, kKeysPerRow * rows);
}

inline std::int64_t workspace_for(const sdk::Problem& problem, int multiprocessors) {
  // The problem may be a bucket, which stands for smaller ones too.
  const bool needed = read_shape(problem).ragged() ||
                      may_split(problem, (problem.size(HOTPLAN_ATTENTION_BATCH) + 1) / 2,
                                problem.size(HOTPLAN_ATTENTION_S_Q) / 2, multiprocessors);
  return needed ? workspace_allowance(problem) : 0;
}

/// False where a plan that is built for this problem would be much faster: one of the decode
/// kernel, or one with workspace to split the keys.
inline bool suits(const Passes& passes, bool built_to_decode, const sdk::Problem& problem,
                  int multiprocessors) {
  if (!built_to_decode && decodes(problem)) return false;
  return passes.workspace_bytes() != 0 || workspace_allowance(problem) == 0 ||
         !may_split(problem, problem.size(HOTPLAN_ATTENTION_BATCH),
                    problem.size(HOTPLAN_ATTENTION_S_Q), multiprocessors);
}

}  // namespace hotplan::cuda::attention
