#include "runtime/sharded.hpp"

#include <algorithm>
#include <atomic>

namespace hotplan::impl {
namespace {

constexpr std::size_t kNone = kShardCount;

constinit std::array<std::atomic<unsigned>, kShardCount> live_threads{};
// It has no destructor, so a call from another thread_local's destructor can read it.
constinit thread_local std::size_t own_shard = kNone;

struct LeavesShardAtExit {
  LeavesShardAtExit() = default;
  LeavesShardAtExit(const LeavesShardAtExit&) = delete;
  LeavesShardAtExit& operator=(const LeavesShardAtExit&) = delete;
  ~LeavesShardAtExit() { --live_threads[own_shard]; }
};

[[gnu::cold, gnu::noinline]] std::size_t join_emptiest_shard() {
  for (;;) {
    std::array<unsigned, kShardCount> counts{};
    std::ranges::copy(live_threads, counts.begin());
    const auto shard = static_cast<std::size_t>(std::ranges::min_element(counts) - counts.begin());
    if (!live_threads[shard].compare_exchange_strong(counts[shard], counts[shard] + 1)) continue;
    own_shard = shard;
    thread_local const LeavesShardAtExit leaves;
    return shard;
  }
}

}  // namespace

std::size_t this_threads_shard() noexcept {
  const std::size_t shard = own_shard;
  return shard != kNone ? shard : join_emptiest_shard();
}

}  // namespace hotplan::impl
