// The kernel that splits and orders ragged sequences by the keys that they really have.
#pragma once

#include "cuda/attention/schedule.hpp"
#include "cuda/attention/split_model.hpp"

namespace hotplan::cuda::attention {

/// A larger batch evens itself out.
inline constexpr int kMostScheduledSequences = 4096;
inline constexpr int kMostPartialSets = 1024;

/// Loads the kernel, and returns whether it takes a programmatic dependent launch.
bool load_scheduler();

/// Fills the schedule's lists and counts. Sequences that are split get `partial_sets` splits at
/// most.
void launch_scheduler(const Arguments& args, const SplitModel& model, const Schedule& schedule,
                      int partial_sets, void* stream, bool pdl);

}  // namespace hotplan::cuda::attention
