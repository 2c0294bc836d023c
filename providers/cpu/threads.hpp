#pragma once

#include <cstdint>

namespace hotplan::cpu {

constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t step) {
  return (count + step - 1) / step;
}

/// The threads that a parallel loop would get here. In a forked child it is 1, and asking also
/// holds other users of OpenMP on this thread, such as the BLAS, to 1.
int available_threads();

namespace detail {
void run_on_threads(std::int64_t count, void (*task)(const void*, std::int64_t), const void* body);
}

/// Calls `body(index)`, which must not throw, for each index below `count`. `cost` is that of the
/// whole loop, in vectorized multiply-adds; a cheap loop stays on the calling thread.
template <class Body>
void parallel_for(std::int64_t count, double cost, const Body& body) {
  constexpr double kCostOfWakingThreads = 1 << 19;
  if (count > 1 && cost >= kCostOfWakingThreads && available_threads() > 1) {
    const auto task = [](const void* erased, std::int64_t index) {
      (*static_cast<const Body*>(erased))(index);
    };
    detail::run_on_threads(count, task, &body);
  } else {
    for (std::int64_t index = 0; index < count; ++index) body(index);
  }
}

/// What it costs to read, convert or write one element, in parallel_for's unit.
inline constexpr double kElementCost = 8;

}  // namespace hotplan::cpu
