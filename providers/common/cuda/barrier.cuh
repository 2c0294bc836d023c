// Barriers in shared memory that count arrivals and copied bytes.
#pragma once

#include <cstdint>

namespace hotplan::cuda {

class Barrier {
 public:
  static constexpr int kBytes = 8;

  __device__ explicit Barrier(std::uint32_t address) : address_(address) {}
  __device__ std::uint32_t address() const { return address_; }

  __device__ void initialize(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address_), "r"(arrivals)
                 : "memory");
  }
  __device__ void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address_) : "memory");
  }
  /// The round then also lasts until bulk copies have brought this many bytes.
  __device__ void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address_),
                 "r"(bytes)
                 : "memory");
  }
  /// Until the last round of this parity has ended. A new barrier is just past an odd one.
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

/// A place in a ring of buffers, each of which has its own barriers.
template <int Slots>
struct RingPlace {
  __device__ void advance() {
    if (++slot < Slots) return;
    slot = 0;
    parity ^= 1U;
  }

  int slot = 0;
  std::uint32_t parity = 0;
};

}  // namespace hotplan::cuda
