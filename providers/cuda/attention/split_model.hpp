// How long a way of splitting the keys takes. The host and the device both ask it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "cuda/attention/arguments.hpp"

namespace hotplan::cuda::attention {

/// An attention kernel on one problem. A job is one tile of rows with one split of the keys.
struct SplitModel {
  int slots;               ///< The jobs that run at once.
  int busy_slots;          ///< Fewer leave the memory, or the tensor cores, partly idle.
  int tiles;               ///< Of one sequence.
  int granule;             ///< A job takes as long as if its keys were a multiple of this.
  float job_keys;          ///< A job's start and end take as long as so many keys.
  float key_microseconds;  ///< Of a job, while all slots are taken.

  /// The jobs of one way to split, with their lengths in keys.
  struct Jobs {
    float total = 0;
    float longest = 0;
    int long_count = 0;  ///< Of those that are nearly the longest.
    float long_total = 0;
    int partial_sets = 0;
  };

  __host__ __device__ float job_length(int keys, int splits) const {
    const int granules = (keys + granule - 1) / granule;
    const int granules_of_split = (granules + splits - 1) / splits;
    return static_cast<float>(granules_of_split * granule) + job_keys;
  }

  /// The last wave of long jobs leaves slots idle, as far as the shorter jobs do not fill them.
  __host__ __device__ float microseconds(const Jobs& jobs, float set_bytes) const {
    constexpr float kMergeMicroseconds = 2;
    constexpr float kPartialBytesPerMicrosecond = 2e6;
    const int last_wave = (jobs.long_count - 1) % slots + 1;
    float idle = 0;
    if (last_wave < busy_slots) {
      const float filled = (jobs.total - jobs.long_total) / static_cast<float>(slots - last_wave);
      if (jobs.longest > filled)
        idle = static_cast<float>(busy_slots - last_wave) * (jobs.longest - filled);
    }
    const float merge = jobs.partial_sets == 0
                            ? 0
                            : kMergeMicroseconds + static_cast<float>(jobs.partial_sets) *
                                                       set_bytes / kPartialBytesPerMicrosecond;
    return (jobs.total + idle) / static_cast<float>(slots) * key_microseconds + merge;
  }
};

inline constexpr int kLeastKeysOfSplit = 64;

/// For a partial row of each query and head of one sequence.
std::int64_t partial_set_bytes(const Arguments& args);

/// The most keys that a tile of rows can see.
int longest_key_range(const Arguments& args);

struct UniformSplits {
  int count;
  float microseconds;
};

/// The fastest that `workspace_bytes` allows, if every sequence has all of its keys.
UniformSplits choose_uniform_splits(const Arguments& args, const SplitModel& model,
                                    std::int64_t workspace_bytes);

}  // namespace hotplan::cuda::attention
