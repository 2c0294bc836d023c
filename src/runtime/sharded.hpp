// State that every call writes, split so that threads write to different cache lines.
#pragma once

#include <array>
#include <cstddef>

namespace hotplan::impl {

/// Two lines of x86, whose prefetcher fetches them in pairs.
inline constexpr std::size_t kFalseSharingBytes = 128;
inline constexpr std::size_t kShardCount = 32;

/// The same for a thread's whole life. Threads share a shard only when more than kShardCount are
/// alive or one of them is exiting, so a shard's content must still be safe across threads.
std::size_t this_threads_shard() noexcept;

template <class T>
class Sharded {
 public:
  T& local() { return (*this)[this_threads_shard()]; }
  /// For a caller that uses several: finding the thread's shard takes a call into the loader.
  T& operator[](std::size_t shard) { return shards_[shard].value; }

  template <class Visit>
  void for_each(const Visit& visit) {
    for (Shard& shard : shards_) visit(shard.value);
  }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Shard& shard : shards_) visit(shard.value);
  }

 private:
  struct alignas(kFalseSharingBytes) Shard {
    T value{};
  };

  std::array<Shard, kShardCount> shards_;
};

}  // namespace hotplan::impl
