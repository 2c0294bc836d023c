// mbarrier: a barrier in shared memory that counts arrivals, and the bytes of TMA copies.
#pragma once

#include <cstdint>

namespace hotplan::cuda {

class MBarrier {
 public:
  static constexpr int kBytes = 8;

  __device__ explicit MBarrier(std::uint32_t address) : address_(address) {}
  __device__ std::uint32_t address() const { return address_; }

  __device__ void initialize(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address_), "r"(arrivals)
                 : "memory");
  }
  __device__ void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address_) : "memory");
  }
  /// The phase then also lasts until TMA has brought this many bytes.
  __device__ void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address_),
                 "r"(bytes)
                 : "memory");
  }
  /// Until the last phase of this parity has ended. A new barrier is just past an odd one.
  __device__ void wait(std::uint32_t parity) const {
    asm volatile(
        "{\n"
        ".reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "@!ended bra again;\n"
        "}" ::"r"(address_),
        "r"(parity)
        : "memory");
  }

 private:
  std::uint32_t address_;
};

}  // namespace hotplan::cuda
