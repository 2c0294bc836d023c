#pragma once

#include <atomic>
#include <cstdint>

namespace hotplan::impl {

class Counter {
 public:
  void add() { value_.fetch_add(1, std::memory_order_relaxed); }
  std::uint64_t read() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// Stats tells what each means.
struct Counters {
  Counter hits;
  Counter covered;
  Counter misses;
  Counter builds;
  Counter queries;
  Counter envelope_rejects;
  Counter refinements;
  Counter trials;
  Counter failed_builds;
  Counter wrong_candidates;
  Counter restored;
  Counter stale_decisions;
};

}  // namespace hotplan::impl
