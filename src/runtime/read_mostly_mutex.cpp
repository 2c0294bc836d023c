#include "runtime/read_mostly_mutex.hpp"

namespace hotplan::impl {

void ReadMostlyMutex::lock() {
  writer_mutex_.lock();
  writing_ = true;
  readers_.for_each([&](const std::atomic<int>& readers) {
    if (readers == 0) return;
    std::unique_lock lock(wake_mutex_);
    reader_left_.wait(lock, [&] { return readers == 0; });
  });
}

void ReadMostlyMutex::unlock() {
  writing_ = false;
  writer_mutex_.unlock();
}

void ReadMostlyMutex::wait_for_writer() {
  unlock_shared();
  const std::scoped_lock no_writer(writer_mutex_);
  ++readers_.local();
}

void ReadMostlyMutex::wake_writer() {
  const std::scoped_lock lock(wake_mutex_);
  reader_left_.notify_one();
}

}  // namespace hotplan::impl
