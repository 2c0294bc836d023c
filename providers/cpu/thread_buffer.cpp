#include "cpu/thread_buffer.hpp"

#include <pthread.h>

#include <cstdlib>
#include <new>
#include <system_error>

namespace hotplan::cpu {

// A thread_local array would come out of each thread's stack, and a thread_local owner would be
// gone before the destructors of globals, which may still call.
void* thread_buffer() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    if (const int error = pthread_key_create(&made, std::free); error != 0) {
      throw std::system_error(error, std::generic_category(), "pthread_key_create");
    }
    return made;
  }();
  void* buffer = pthread_getspecific(key);
  if (buffer != nullptr) return buffer;
  buffer = std::aligned_alloc(64, kThreadBufferBytes);
  if (buffer == nullptr || pthread_setspecific(key, buffer) != 0) {
    std::free(buffer);
    throw std::bad_alloc();
  }
  return buffer;
}

}  // namespace hotplan::cpu
