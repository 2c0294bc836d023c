// Which addresses a GPU, or the host, can use.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "cuda/device/driver.hpp"

namespace hotplan::cuda {

/// Whether the address is in some GPU's own memory. Initializes nothing.
bool is_device_memory(const Driver& driver, const void* address) noexcept;

/// Tells whether one GPU's kernels may use an address.
///
/// With a single GPU, addresses found in its memory are remembered, since a query takes a lock in
/// the driver. A refusal is always fresh. With several GPUs nothing is remembered: an address that
/// one of them frees is often the next that another allocates.
class Addressability {
 public:
  Addressability(const Driver& driver, int device_index);

  /// The GPU must be current.
  bool includes(const void* address) {
    return (address != nullptr && slot(address).load(std::memory_order_relaxed) == address) ||
           query(address);
  }

 private:
  static constexpr int kSlotBits = 12;

  std::atomic<const void*>& slot(const void* address) {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    return remembered_[reinterpret_cast<std::uintptr_t>(address) * kGoldenRatio >>
                       (64 - kSlotBits)];
  }
  bool query(const void* address);

  const Driver* driver_;
  int device_index_;
  bool only_gpu_ = false;
  bool shares_page_tables_ = false;
  std::array<std::atomic<const void*>, std::size_t{1} << kSlotBits> remembered_{};
};

}  // namespace hotplan::cuda
