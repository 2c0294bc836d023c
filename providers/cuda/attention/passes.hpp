// The small kernels around an attention kernel, and their shares of the workspace. Before it, one
// scans the mask and one schedules ragged sequences; after it, one merges the splits.
#pragma once

#include <cstdint>
#include <optional>

#include "cuda/attention/mask_scan.hpp"
#include "cuda/attention/merge.hpp"
#include "cuda/attention/schedule.hpp"
#include "cuda/attention/split_model.hpp"

namespace hotplan::cuda::attention {

inline constexpr std::int64_t kMostWorkspaceBytes = 18 << 20;

/// What a plan for this problem may ask for.
std::int64_t workspace_allowance(const sdk::Problem& problem);

class Passes {
 public:
  /// Loads the kernels that the shape's family can need. Without workspace there are none.
  Passes(const Arguments& shape, int multiprocessors, std::int64_t workspace_bytes);

  std::int64_t workspace_bytes() const { return workspace_bytes_; }

  /// Gives `args` its summaries, if the mask is scanned.
  Schedule before(Arguments& args, const SplitModel& model, const sdk::Launch& launch) const;
  void after(const Arguments& args, const Schedule& schedule, const sdk::Launch& launch) const;

 private:
  std::int64_t workspace_bytes_;
  std::optional<MaskScan> scan_;
  std::optional<Merge> merge_;
  bool pdl_ = false;
};

}  // namespace hotplan::cuda::attention
