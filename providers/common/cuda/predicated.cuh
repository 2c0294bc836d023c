// Global loads and stores under a predicate. Given an `if`, the compiler branches around each one.
#pragma once

#include <cstdint>

namespace hotplan::cuda {

#define HOTPLAN_IF(operand, instruction) \
  "{\n.reg .pred wanted;\nsetp.ne.b32 wanted, " operand ", 0;\n@wanted " instruction ";\n}"

/// The low `Bytes` of `words`.
template <int Bytes>
__device__ void store_if(bool wanted, void* to, const std::uint32_t* words) {
  if constexpr (Bytes == 2) {
    asm volatile(HOTPLAN_IF("%0", "st.global.b16 [%1], %2")::"r"(int{wanted}), "l"(to),
                 "r"(words[0])
                 : "memory");
  } else if constexpr (Bytes == 4) {
    asm volatile(HOTPLAN_IF("%0", "st.global.b32 [%1], %2")::"r"(int{wanted}), "l"(to),
                 "r"(words[0])
                 : "memory");
  } else if constexpr (Bytes == 8) {
    asm volatile(HOTPLAN_IF("%0", "st.global.v2.b32 [%1], {%2, %3}")::"r"(int{wanted}), "l"(to),
                 "r"(words[0]), "r"(words[1])
                 : "memory");
  } else {
    asm volatile(HOTPLAN_IF("%0", "st.global.v4.b32 [%1], {%2, %3, %4, %5}")::"r"(int{wanted}),
                 "l"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
  }
}

/// Leaves `words` as they are unless `wanted`.
template <int Bytes>
__device__ void load_if(bool wanted, const void* from, std::uint32_t* words) {
  if constexpr (Bytes == 2) {
    asm volatile(HOTPLAN_IF("%1", "ld.global.u16 %0, [%2]")
                 : "+r"(words[0])
                 : "r"(int{wanted}), "l"(from)
                 : "memory");
  } else if constexpr (Bytes == 4) {
    asm volatile(HOTPLAN_IF("%1", "ld.global.b32 %0, [%2]")
                 : "+r"(words[0])
                 : "r"(int{wanted}), "l"(from)
                 : "memory");
  } else if constexpr (Bytes == 8) {
    asm volatile(HOTPLAN_IF("%2", "ld.global.v2.b32 {%0, %1}, [%3]")
                 : "+r"(words[0]), "+r"(words[1])
                 : "r"(int{wanted}), "l"(from)
                 : "memory");
  } else {
    asm volatile(HOTPLAN_IF("%4", "ld.global.v4.b32 {%0, %1, %2, %3}, [%5]")
                 : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
                 : "r"(int{wanted}), "l"(from)
                 : "memory");
  }
}

#undef HOTPLAN_IF

}  // namespace hotplan::cuda
