// Two fake asynchronous devices, as a test sees them. Their memory is host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace hotplan::mock {

inline constexpr int kDeviceCount = 2;
inline constexpr const char* kDeviceModel = "Mock GPU";

/// Of the calling thread; 0 at first.
int current_device();
void set_current_device(int device);

/// Every broken rule since the last call, in words: freed memory or a destroyed plan in use, a
/// driver call outside enter() and leave(), and so on.
std::vector<std::string> take_violations();

/// What hotplan has asked of the devices.
struct Ledger {
  int allocations = 0;
  int live_allocations = 0;
  int live_events = 0;
  int recorded_events = 0;
  int synchronizations = 0;
};
Ledger ledger();
void reset_devices();
/// Until the next reset, hotplan's allocations of more than this many bytes fail.
void limit_allocations(std::size_t bytes);
/// Until the next reset, for the contexts that are opened from now on.
void set_device_model(std::string model);

/// A test's own device memory, aligned to 256 bytes.
class Memory {
 public:
  explicit Memory(std::size_t bytes, int device = 0);

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  std::shared_ptr<void> memory_;
};

struct Queue;
struct Recording;

/// Lets go of what the capture retained once it, its copies and its replays in flight are gone.
using Graph = std::shared_ptr<const Recording>;

/// Its work runs only when the test lets it, or when hotplan waits for it. Work on the null stream
/// runs at once. The handle of a destroyed stream goes to the next one made.
class Stream {
 public:
  Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  void* handle() const { return handle_; }
  /// It outlives the stream, as its work does.
  std::shared_ptr<Queue> queue() const { return queue_; }

  std::size_t pending() const;
  void finish() const;
  void begin_capture() const;
  Graph end_capture() const;
  void replay(const Graph& graph) const;

 private:
  void* handle_;
  std::shared_ptr<Queue> queue_;
};

/// Finishes all of them, one kernel of each in turn, as if they ran at once.
void finish_together(const std::vector<std::shared_ptr<Queue>>& queues);

}  // namespace hotplan::mock
