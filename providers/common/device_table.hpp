// What the runtime needs of a device. Private: only providers built from this tree implement it,
// through hotplan_provider::reserved. Methods throw std::bad_alloc or std::runtime_error.
//
// The provider that has a device kind's table also has, for every op, a candidate named "general":
// a plan that needs no workspace and runs every problem of that op, whatever it was built for.
//
// It may also build, though it never offers, a candidate named "dispatch". That plan runs every
// problem with the op, types, options and workspace limit of its own, on a kernel that it chooses
// at launch. It accepts those on which a plan of their own would gain too little to repay planning.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace hotplan::device_table {

inline constexpr std::uint32_t kVersion = 1;
inline constexpr const char* kGeneralCandidate = "general";
inline constexpr const char* kDispatchCandidate = "dispatch";

/// What enter() changed on this thread.
struct ThreadState {
  int device = 0;
  int capture_mode = 0;
};

/// Lives as long as the process. All but enter(), model() and asynchronous() run between enter()
/// and leave().
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// The model in words, with all that a saved plan may depend on.
  virtual std::string model() const = 0;
  /// False if work is done when a launch returns. Then streams, events and captures are unused.
  virtual bool asynchronous() const = 0;

  /// Makes the device current, relaxes the thread's capture mode and opens a profiler range.
  virtual ThreadState enter(const char* range) = 0;
  virtual void leave(ThreadState previous) noexcept = 0;

  /// Whether kernels on this device may read and write the address.
  virtual bool reaches(const void* address) = 0;
  /// Aligned to 256 bytes and usable at once on any stream. Neither waits for other streams' work.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) = 0;
  /// Both are ordered on the stream and return when the copy is done.
  virtual void upload(void* memory, const void* host, std::size_t bytes, void* stream) = 0;
  virtual void download(void* host, const void* memory, std::size_t bytes, void* stream) = 0;
  virtual void synchronize(void* stream) = 0;

  /// One that waits for no other stream.
  virtual void* create_stream() = 0;
  virtual void destroy_stream(void* stream) = 0;

  /// Unique to the capture that the stream is in; 0 if there is none.
  virtual std::uint64_t capture_id(void* stream) = 0;
  /// Differs between streams that may overlap, even if a handle is reused or is per thread. While
  /// capturing, it need only differ within the capture.
  virtual std::uint64_t stream_identity(void* stream, bool capturing) = 0;
  /// Calls `release(object)`, on any thread, once the graph being captured and all its instances
  /// are gone and idle. If this throws, `release` is still called.
  virtual void retain_in_capture(void* stream, void (*release)(void*), void* object) = 0;

  virtual void* create_event(bool timed) = 0;
  virtual void destroy_event(void* event) = 0;
  virtual void record_event(void* event, void* stream) = 0;
  virtual bool event_done(void* event) = 0;
  virtual void wait_for_event(void* event) = 0;
  virtual double seconds_between(void* start, void* stop) = 0;
};

class Table {
 public:
  Table() = default;
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  /// Stays the first method, so that a provider from another build can be told apart.
  virtual std::uint32_t version() const { return kVersion; }
  /// Throws, with the reason, if there is no driver.
  virtual int count() = 0;
  /// The same object for the same index. Leaves the current device as it was.
  virtual Device& open(int index) = 0;
  /// Whether the process has loaded this kind's driver. Loads and initializes nothing; may be slow.
  virtual bool driver_loaded() noexcept = 0;
  /// Whether the address is device memory that the host cannot read. Quick, initializes nothing,
  /// and is false until driver_loaded() or open() has seen the driver.
  virtual bool hides_from_host(const void* address) noexcept = 0;
};

}  // namespace hotplan::device_table
