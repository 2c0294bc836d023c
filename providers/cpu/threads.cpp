#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>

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

[[gnu::constructor]] void count_initial_threads() { initial_threads(); }

constinit thread_local bool halved = false;

}  // namespace

int available_threads() {
  if (single_threaded.load(std::memory_order_relaxed)) omp_set_num_threads(1);
  return omp_in_parallel() != 0 ? 1 : std::max(omp_get_max_threads() / (halved ? 2 : 1), 1);
}

int initial_threads() {
  static const int count = omp_get_max_threads();
  return count;
}

ThreadLimit::ThreadLimit(Threads threads) {
  if (threads == Threads::half) {
    halved = true;
  } else if (const int available = available_threads(); available > 1) {
    // OpenMP keeps this setting for each thread apart.
    callers_threads_ = available;
    omp_set_num_threads(1);
  }
}

ThreadLimit::~ThreadLimit() {
  halved = false;
  if (callers_threads_ != 0) omp_set_num_threads(callers_threads_);
}

void detail::run_on_threads(std::int64_t count, void (*task)(const void*, std::int64_t),
                            const void* body) {
  const int wanted = available_threads();
  std::exception_ptr failure;
  // Always the whole team: libgomp allocates, and ends or starts threads, when its size changes.
#pragma omp parallel
  {
    const std::int64_t workers = std::min(wanted, omp_get_num_threads());
    const std::int64_t worker = omp_get_thread_num();
    const auto start_of = [&](std::int64_t w) {
      return w * (count / workers) + std::min(w, count % workers);
    };
    const std::int64_t end = worker < workers ? start_of(worker + 1) : 0;
    try {
      for (std::int64_t index = start_of(worker); index < end; ++index) task(body, index);
    } catch (...) {  // One that left the region would end the process.
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace hotplan::cpu
