// The two events that end objects' lives behind their owners' backs: fork and exit.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

namespace hotplan::impl {

/// Remembers the process that made an object.
class Birthplace {
 public:
  Birthplace();
  /// True in a forked child, where the object's threads are gone and its locks may be held.
  bool inherited() const noexcept;

 private:
  std::uint64_t generation_;
};

/// Guards process-wide state, in short stretches that call no provider. A fork waits for it.
std::mutex& process_mutex();

/// True once exit has begun. Providers' statics may be gone by then, so nothing of theirs is freed.
bool exiting() noexcept;

/// Leaks the object, but keeps it reachable for leak checkers.
void abandon(const void* object) noexcept;

/// A thread that must stop before any provider's statics die.
class StopsAtExit {
 public:
  StopsAtExit() = default;
  StopsAtExit(const StopsAtExit&) = delete;
  StopsAtExit& operator=(const StopsAtExit&) = delete;
  virtual ~StopsAtExit() = default;

  virtual void stop() noexcept = 0;
};
void stop_at_exit(const std::shared_ptr<StopsAtExit>& thread);

/// Moves the exit hook ahead of the destructors of a library that was just loaded.
void renew_exit_hook();

}  // namespace hotplan::impl
