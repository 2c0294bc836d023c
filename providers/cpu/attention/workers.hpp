// Threads take a schedule's tasks as they come free.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {

/// Calls `task(index, worker, cursor)` for each index below `count`. Each worker has its own
/// cursor, and gets its indices in ascending order.
template <class Cursor, class Task>
void share_out(std::int64_t count, double cost, std::int64_t most_workers, const Task& task) {
  std::atomic<std::int64_t> next{0};
  const std::int64_t workers = std::min<std::int64_t>({most_workers, count, available_threads()});
  parallel_for(workers, cost, [&](std::int64_t worker) {
    Cursor cursor;
    for (std::int64_t index = next++; index < count; index = next++) task(index, worker, cursor);
  });
}

}  // namespace hotplan::cpu::attention
