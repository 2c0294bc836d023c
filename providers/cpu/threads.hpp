#pragma once

#include <cstdint>

namespace hotplan::cpu {

constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t step) {
  return (count + step - 1) / step;
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t step) {
  return ceil_div(count, step) * step;
}

/// The threads that a parallel loop would get here. In a forked child it is 1, and asking also
/// holds other users of OpenMP on this thread, such as the BLAS, to 1.
int available_threads();

/// The threads that the process had when the library was loaded. Unlike available_threads(), it is
/// the same on every thread, so candidates and plan files go by it.
int initial_threads();

enum class Threads : std::uint8_t { one, half };

/// While it lives, the calling thread's parallel loops get fewer threads. `one` holds an OpenMP
/// BLAS too. `half` does not: OpenBLAS would take any other count into globals that all threads
/// use.
class ThreadLimit {
 public:
  explicit ThreadLimit(Threads threads);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int callers_threads_ = 0;  ///< To restore, if not 0.
};

/// In parallel_for's unit.
inline constexpr double kCostOfWakingThreads = 1 << 19;

namespace detail {
void run_on_threads(std::int64_t count, void (*task)(const void*, std::int64_t), const void* body);
}

/// Calls `body(index)` for each index below `count`. `cost` is that of the
/// whole loop, in vectorized multiply-adds; a cheap loop stays on the calling thread.
template <class Body>
void parallel_for(std::int64_t count, double cost, const Body& body) {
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
