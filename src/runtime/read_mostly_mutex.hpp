#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "runtime/sharded.hpp"

namespace hotplan::impl {

/// A shared mutex whose readers write only to their thread's shard; those of std::shared_mutex all
/// write to one word. A waiting writer goes before new readers, so it is not recursive for either.
class ReadMostlyMutex {
 public:
  void lock();
  void unlock();

  // A reader counts itself and then looks for a writer, and a writer does the reverse. Both are
  // sequentially consistent, so at least one of them sees the other.
  void lock_shared(std::size_t shard = this_threads_shard()) {
    ++readers_[shard];
    if (writing_) wait_for_writer();
  }
  void unlock_shared(std::size_t shard = this_threads_shard()) {
    --readers_[shard];
    if (writing_) wake_writer();
  }

 private:
  void wait_for_writer();
  void wake_writer();

  Sharded<std::atomic<int>> readers_;
  std::atomic<bool> writing_{false};
  std::mutex writer_mutex_;
  std::mutex wake_mutex_;
  std::condition_variable reader_left_;
};

}  // namespace hotplan::impl
