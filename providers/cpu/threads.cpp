#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <atomic>

namespace hotplan::cpu {
namespace {

// ThreadSanitizer cannot see libgomp's barriers, and would report every parallel loop.
#ifdef __SANITIZE_THREAD__
constinit std::atomic<bool> single_threaded{true};
#else
constinit std::atomic<bool> single_threaded{false};
#endif

// In a forked child libgomp waits forever for its parent's threads. The handler is installed at
// load time because the parent may have used OpenMP without ever calling hotplan.
[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { single_threaded.store(true, std::memory_order_relaxed); });
}

}  // namespace

int available_threads() {
  if (single_threaded.load(std::memory_order_relaxed)) omp_set_num_threads(1);
  return omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
}

void detail::run_on_threads(std::int64_t count, void (*task)(const void*, std::int64_t),
                            const void* body) {
  // Always the whole team: libgomp allocates, and ends or starts threads, when its size changes.
#pragma omp parallel for schedule(static)
  for (std::int64_t index = 0; index < count; ++index) task(body, index);
}

}  // namespace hotplan::cpu
