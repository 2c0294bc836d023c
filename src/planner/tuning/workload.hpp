// What to tune so that every problem of a workload runs on a tuned plan.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/envelope.hpp"
#include "planner/bucket_list.hpp"

namespace hotplan::impl {

/// Holds a key, since a workload can have very many and a problem is large.
struct Task {
  StoredKey key;
  std::shared_ptr<const Rounding> rounding;  ///< Null for a problem's own plan.
  std::size_t workload_index;
};

/// Each once, and in the same order in every process. `budget` is that of prepare.
std::vector<Task> list_tasks(std::span<const Envelope* const> workload, std::size_t budget);

std::vector<Task> list_tasks(std::span<const BucketList> workload);

}  // namespace hotplan::impl
