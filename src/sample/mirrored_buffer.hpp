// Device memory with guard bytes on both sides, and a copy on the host of what was put there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/layout.hpp"
#include "runtime/device.hpp"

namespace hotplan::impl {

/// Host bytes that are not cleared first.
class HostBytes {
 public:
  explicit HostBytes(std::size_t size);

  std::byte* data() const { return bytes_.get(); }
  std::span<std::byte> span() const { return {data(), size_}; }

 private:
  std::unique_ptr<std::byte[]> bytes_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t size_;
};

/// Holds one tensor at a time. Its window is that tensor's bytes and the guards.
class MirroredBuffer {
 public:
  MirroredBuffer(Device& device, std::int64_t capacity);

  std::int64_t capacity() const { return capacity_; }
  /// The tensor's address is `misalignment` bytes past a multiple of 256.
  void place(ByteRange range, int misalignment);

  std::byte* device_origin() const { return memory_.data() + origin_; }
  std::byte* host_origin() const { return host_.data() + origin_; }
  std::span<std::byte> window() const { return host_.span().subspan(window_start_, window_size_); }
  /// Of the tensor's origin.
  std::int64_t offset_in_window() const { return origin_ - window_start_; }

  /// These three change only the host's copy.
  void randomize_all(DType type, std::uint64_t seed);
  void randomize_window(DType type, std::uint64_t seed);
  /// Makes every element NaN, in any floating-point type.
  void poison_window();

  void upload_all(void* stream);
  void upload_window(void* stream);
  HostBytes download_window(void* stream) const;

 private:
  Device& device_;
  std::int64_t capacity_;
  DeviceBuffer memory_;
  HostBytes host_;
  std::int64_t origin_ = 0;
  std::int64_t window_start_ = 0;
  std::int64_t window_size_ = 0;
};

}  // namespace hotplan::impl
