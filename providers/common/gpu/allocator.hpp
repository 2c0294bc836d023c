#pragma once

#include <algorithm>
#include <cstddef>

namespace hotplan::gpu {

/// Device memory from a private pool, because a plain free waits for every stream of the device.
/// Only a GPU without pools falls back on it. `Runtime` is as for RuntimeDevice.
template <class Runtime>
class Allocator {
 public:
  explicit Allocator(int device_index) {
    int has_pools = 0;
    Runtime::check(Runtime::attribute(&has_pools, Runtime::kHasPools, device_index),
                   "asking for memory pools");
    Runtime::check(Runtime::create_stream(&stream_, Runtime::kNonBlocking), "creating a stream");
    if (has_pools == 0) return;
    typename Runtime::PoolProperties properties{};
    properties.allocType = Runtime::kPinned;
    properties.location.type = Runtime::kOnDevice;
    properties.location.id = device_index;
    if (!Runtime::succeeded(Runtime::create_pool(&pool_, &properties))) pool_ = nullptr;
  }
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator() {
    if (pool_ != nullptr) Runtime::succeeded(Runtime::destroy_pool(pool_));
    Runtime::succeeded(Runtime::destroy_stream(stream_));
  }

  void* allocate(std::size_t bytes) {
    constexpr const char* kAction = "allocating device memory";
    bytes = std::max<std::size_t>(bytes, 1);
    void* memory = nullptr;
    if (pool_ == nullptr) {
      Runtime::check(Runtime::allocate(&memory, bytes), kAction);
      return memory;
    }
    Runtime::check(Runtime::allocate_from_pool(&memory, bytes, pool_, stream_), kAction);
    // Makes the memory valid on every stream. This one never holds other work.
    const auto status = Runtime::synchronize_stream(stream_);
    if (!Runtime::succeeded(status)) Runtime::succeeded(Runtime::free_to_pool(memory, stream_));
    Runtime::check(status, kAction);
    return memory;
  }

  /// No work in flight may use the memory.
  void release(void* memory) {
    constexpr const char* kAction = "releasing device memory";
    if (memory == nullptr) return;
    if (pool_ == nullptr) return Runtime::check_unless_exiting(Runtime::free(memory), kAction);
    Runtime::check_unless_exiting(Runtime::free_to_pool(memory, stream_), kAction);
    // A pool hands its unused memory back to the system at a synchronization.
    Runtime::check_unless_exiting(Runtime::synchronize_stream(stream_), kAction);
  }

 private:
  typename Runtime::Stream stream_ = nullptr;
  typename Runtime::Pool pool_ = nullptr;
};

}  // namespace hotplan::gpu
