// Neighbouring elements that move as 16 bytes, which memory needs to run at its full rate.
#pragma once

#include <cstdint>
#include <cstring>

#include "common/cuda/numeric.cuh"

namespace hotplan::cuda {

template <class Element>
struct alignas(16) Packet {
  static constexpr int kCount = 16 / sizeof(Element);

  /// For what is read once: it leaves L1 to what is read again.
  __device__ static Packet stream_from(const Element* address) {
    uint4 bits;
    asm volatile("ld.global.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                 : "l"(address)
                 : "memory");
    return {bits};
  }
  __device__ static Packet read_only(const Element* address) {
    return {__ldg(reinterpret_cast<const uint4*>(address))};
  }
  /// Of `value(i)` for each i, rounded.
  template <class Value>
  __device__ static Packet of(const Value& value) {
    Element elements[kCount];
#pragma unroll
    for (int at = 0; at < kCount; ++at) elements[at] = narrow<Element>(value(at));
    Packet packet;
    memcpy(&packet.bits, elements, sizeof elements);
    return packet;
  }

  __device__ auto operator[](int at) const {
    Element elements[kCount];
    memcpy(elements, &bits, sizeof elements);
    return widen(elements[at]);
  }
  __device__ void store(Element* address) const { *reinterpret_cast<uint4*>(address) = bits; }

  uint4 bits;
};

}  // namespace hotplan::cuda
