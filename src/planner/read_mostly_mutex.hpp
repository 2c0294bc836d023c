#pragma once

#include <pthread.h>

#include <system_error>

namespace hotplan::impl {

/// A shared mutex that lets a writer in. glibc's default would let a stream of hits starve a miss.
class ReadMostlyMutex {
 public:
  ReadMostlyMutex() = default;
  ReadMostlyMutex(const ReadMostlyMutex&) = delete;
  ReadMostlyMutex& operator=(const ReadMostlyMutex&) = delete;
  ~ReadMostlyMutex() { pthread_rwlock_destroy(&lock_); }

  void lock() { check(pthread_rwlock_wrlock(&lock_)); }
  void lock_shared() { check(pthread_rwlock_rdlock(&lock_)); }
  void unlock() { pthread_rwlock_unlock(&lock_); }
  void unlock_shared() { unlock(); }

 private:
  static void check(int status) {
    if (status != 0) throw std::system_error(status, std::generic_category());
  }

#ifdef PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
#else
  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_INITIALIZER;
#endif
};

}  // namespace hotplan::impl
