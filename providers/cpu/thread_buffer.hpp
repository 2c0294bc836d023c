// Memory for tiles that would overflow a small stack, such as musl's default of 128 KiB.
#pragma once

#include <cstddef>

namespace hotplan::cpu {

inline constexpr std::size_t kThreadBufferBytes = std::size_t{96} << 10;

/// The calling thread's own, aligned to a cache line. It is allocated at the first call and freed
/// with the thread. A kernel that holds it may call no other that does.
void* thread_buffer();

template <class T, std::size_t Count>
T* thread_buffer_of() {
  static_assert(Count * sizeof(T) <= kThreadBufferBytes);
  return static_cast<T*>(thread_buffer());
}

}  // namespace hotplan::cpu
