#pragma once

#include <barrier>
#include <chrono>
#include <functional>
#include <future>
#include <vector>

namespace hotplan::bench {

/// Calls a second, over all threads. Each has a call of its own, and all start together.
inline double calls_a_second(int threads, int calls_each,
                             const std::function<std::function<void()>()>& make_call) {
  std::vector<std::function<void()>> calls;
  calls.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) calls.push_back(make_call());
  std::barrier start(threads + 1);
  std::vector<std::future<void>> running;
  running.reserve(threads);
  for (const auto& call : calls) {
    running.push_back(std::async(std::launch::async, [&] {
      start.arrive_and_wait();
      for (int done = 0; done < calls_each; ++done) call();
    }));
  }
  const auto begin = std::chrono::steady_clock::now();
  start.arrive_and_wait();
  for (auto& thread : running) thread.get();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - begin;
  return threads * calls_each / taken.count();
}

}  // namespace hotplan::bench
