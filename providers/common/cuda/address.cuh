#pragma once

namespace hotplan::cuda {

/// `base + offset` in one instruction. Left to itself, the compiler widens an offset that a loop
/// does not change to two registers, and then takes five.
template <class T>
__device__ T* advanced(T* base, int offset) {
  T* address;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(offset), "n"(sizeof(T)), "l"(base));
  __builtin_assume(__isGlobal(address));
  return address;
}

}  // namespace hotplan::cuda
