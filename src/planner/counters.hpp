#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/sharded.hpp"

namespace hotplan::impl {

class Counter {
 public:
  void add() { value_.fetch_add(1, std::memory_order_relaxed); }
  std::uint64_t read() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// For what a call counts when it builds nothing.
class ShardedCounter {
 public:
  void add() { shards_.local().add(); }
  std::uint64_t read() const {
    std::uint64_t sum = 0;
    shards_.for_each([&](const Counter& shard) { sum += shard.read(); });
    return sum;
  }

 private:
  Sharded<Counter> shards_;
};

/// Stats tells what each means.
struct Counters {
  ShardedCounter hits;
  ShardedCounter covered;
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
