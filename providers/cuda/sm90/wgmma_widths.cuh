// WGMMA at every width from 8 to 192, on any run of a thread's accumulators, with an `a` that is
// contiguous either way or in registers, and in FP8. `b` is K-major.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cuda/sm90/wgmma.cuh"

namespace hotplan::cuda {

/// Each function adds a (64 x 32 bytes) @ b to the `Width / 8` fragments from `d` on.
template <int Width>
struct Wgmma;

// An instruction names each of its registers. The inputs count as outputs too, so that they come
// first and have the same numbers at every width.
#define HOTPLAN_SUMS_8 "%6, %7, %8, %9"
#define HOTPLAN_SUMS_16 HOTPLAN_SUMS_8 ", %10, %11, %12, %13"
#define HOTPLAN_SUMS_24 HOTPLAN_SUMS_16 ", %14, %15, %16, %17"
#define HOTPLAN_SUMS_32 HOTPLAN_SUMS_24 ", %18, %19, %20, %21"
#define HOTPLAN_SUMS_40 HOTPLAN_SUMS_32 ", %22, %23, %24, %25"
#define HOTPLAN_SUMS_48 HOTPLAN_SUMS_40 ", %26, %27, %28, %29"
#define HOTPLAN_SUMS_56 HOTPLAN_SUMS_48 ", %30, %31, %32, %33"
#define HOTPLAN_SUMS_64 HOTPLAN_SUMS_56 ", %34, %35, %36, %37"
#define HOTPLAN_SUMS_72 HOTPLAN_SUMS_64 ", %38, %39, %40, %41"
#define HOTPLAN_SUMS_80 HOTPLAN_SUMS_72 ", %42, %43, %44, %45"
#define HOTPLAN_SUMS_88 HOTPLAN_SUMS_80 ", %46, %47, %48, %49"
#define HOTPLAN_SUMS_96 HOTPLAN_SUMS_88 ", %50, %51, %52, %53"
#define HOTPLAN_SUMS_104 HOTPLAN_SUMS_96 ", %54, %55, %56, %57"
#define HOTPLAN_SUMS_112 HOTPLAN_SUMS_104 ", %58, %59, %60, %61"
#define HOTPLAN_SUMS_120 HOTPLAN_SUMS_112 ", %62, %63, %64, %65"
#define HOTPLAN_SUMS_128 HOTPLAN_SUMS_120 ", %66, %67, %68, %69"
#define HOTPLAN_SUMS_136 HOTPLAN_SUMS_128 ", %70, %71, %72, %73"
#define HOTPLAN_SUMS_144 HOTPLAN_SUMS_136 ", %74, %75, %76, %77"
#define HOTPLAN_SUMS_152 HOTPLAN_SUMS_144 ", %78, %79, %80, %81"
#define HOTPLAN_SUMS_160 HOTPLAN_SUMS_152 ", %82, %83, %84, %85"
#define HOTPLAN_SUMS_168 HOTPLAN_SUMS_160 ", %86, %87, %88, %89"
#define HOTPLAN_SUMS_176 HOTPLAN_SUMS_168 ", %90, %91, %92, %93"
#define HOTPLAN_SUMS_184 HOTPLAN_SUMS_176 ", %94, %95, %96, %97"
#define HOTPLAN_SUMS_192 HOTPLAN_SUMS_184 ", %98, %99, %100, %101"
#define HOTPLAN_BIND_8 HOTPLAN_TILE(0)
#define HOTPLAN_BIND_16 HOTPLAN_BIND_8, HOTPLAN_TILE(1)
#define HOTPLAN_BIND_24 HOTPLAN_BIND_16, HOTPLAN_TILE(2)
#define HOTPLAN_BIND_32 HOTPLAN_BIND_24, HOTPLAN_TILE(3)
#define HOTPLAN_BIND_40 HOTPLAN_BIND_32, HOTPLAN_TILE(4)
#define HOTPLAN_BIND_48 HOTPLAN_BIND_40, HOTPLAN_TILE(5)
#define HOTPLAN_BIND_56 HOTPLAN_BIND_48, HOTPLAN_TILE(6)
#define HOTPLAN_BIND_64 HOTPLAN_BIND_56, HOTPLAN_TILE(7)
#define HOTPLAN_BIND_72 HOTPLAN_BIND_64, HOTPLAN_TILE(8)
#define HOTPLAN_BIND_80 HOTPLAN_BIND_72, HOTPLAN_TILE(9)
#define HOTPLAN_BIND_88 HOTPLAN_BIND_80, HOTPLAN_TILE(10)
#define HOTPLAN_BIND_96 HOTPLAN_BIND_88, HOTPLAN_TILE(11)
#define HOTPLAN_BIND_104 HOTPLAN_BIND_96, HOTPLAN_TILE(12)
#define HOTPLAN_BIND_112 HOTPLAN_BIND_104, HOTPLAN_TILE(13)
#define HOTPLAN_BIND_120 HOTPLAN_BIND_112, HOTPLAN_TILE(14)
#define HOTPLAN_BIND_128 HOTPLAN_BIND_120, HOTPLAN_TILE(15)
#define HOTPLAN_BIND_136 HOTPLAN_BIND_128, HOTPLAN_TILE(16)
#define HOTPLAN_BIND_144 HOTPLAN_BIND_136, HOTPLAN_TILE(17)
#define HOTPLAN_BIND_152 HOTPLAN_BIND_144, HOTPLAN_TILE(18)
#define HOTPLAN_BIND_160 HOTPLAN_BIND_152, HOTPLAN_TILE(19)
#define HOTPLAN_BIND_168 HOTPLAN_BIND_160, HOTPLAN_TILE(20)
#define HOTPLAN_BIND_176 HOTPLAN_BIND_168, HOTPLAN_TILE(21)
#define HOTPLAN_BIND_184 HOTPLAN_BIND_176, HOTPLAN_TILE(22)
#define HOTPLAN_BIND_192 HOTPLAN_BIND_184, HOTPLAN_TILE(23)

#define HOTPLAN_ISSUE(width, types, operands)                                                  \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #width types " {" HOTPLAN_SUMS_##width      \
               "}, " operands ";"                                                              \
               : "+l"(in.a), "+l"(in.b), "+r"(in.held[0]), "+r"(in.held[1]), "+r"(in.held[2]), \
                 "+r"(in.held[3]), HOTPLAN_BIND_##width)
#define HOTPLAN_ISSUE_16_BIT(width, operands)            \
  if constexpr (std::is_same_v<Element, __half>) {       \
    HOTPLAN_ISSUE(width, "k16.f32.f16.f16", operands);   \
  } else {                                               \
    HOTPLAN_ISSUE(width, "k16.f32.bf16.bf16", operands); \
  }

struct WgmmaInputs {
  std::uint64_t a, b;
  std::uint32_t held[4];
};

#define HOTPLAN_DEFINE_WIDTH(width)                                                              \
  template <>                                                                                    \
  struct Wgmma<width> {                                                                          \
    template <class Element, Major A>                                                            \
    __device__ static void add(float (*d)[4], MatrixDescriptor a, MatrixDescriptor b) {          \
      WgmmaInputs in{a.bits(), b.bits(), {}};                                                    \
      if constexpr (A == Major::k) {                                                             \
        HOTPLAN_ISSUE_16_BIT(width, "%0, %1, 1, 1, 1, 0, 0")                                     \
      } else {                                                                                   \
        HOTPLAN_ISSUE_16_BIT(width, "%0, %1, 1, 1, 1, 1, 0")                                     \
      }                                                                                          \
    }                                                                                            \
    template <class Element>                                                                     \
    __device__ static void add(float (*d)[4], const std::uint32_t (&a)[4], MatrixDescriptor b) { \
      WgmmaInputs in{0, b.bits(), {a[0], a[1], a[2], a[3]}};                                     \
      HOTPLAN_ISSUE_16_BIT(width, "{%2, %3, %4, %5}, %1, 1, 1, 1, 0")                            \
    }                                                                                            \
    template <bool Accumulates>                                                                  \
    __device__ static void add_float8(float (*d)[4], MatrixDescriptor a, MatrixDescriptor b) {   \
      WgmmaInputs in{a.bits(), b.bits(), {}};                                                    \
      if constexpr (Accumulates) {                                                               \
        HOTPLAN_ISSUE(width, "k32.f32.e4m3.e4m3", "%0, %1, 1, 1, 1");                            \
      } else {                                                                                   \
        HOTPLAN_ISSUE(width, "k32.f32.e4m3.e4m3", "%0, %1, 0, 1, 1");                            \
      }                                                                                          \
    }                                                                                            \
  };

HOTPLAN_DEFINE_WIDTH(8)
HOTPLAN_DEFINE_WIDTH(16)
HOTPLAN_DEFINE_WIDTH(24)
HOTPLAN_DEFINE_WIDTH(32)
HOTPLAN_DEFINE_WIDTH(40)
HOTPLAN_DEFINE_WIDTH(48)
HOTPLAN_DEFINE_WIDTH(56)
HOTPLAN_DEFINE_WIDTH(64)
HOTPLAN_DEFINE_WIDTH(72)
HOTPLAN_DEFINE_WIDTH(80)
HOTPLAN_DEFINE_WIDTH(88)
HOTPLAN_DEFINE_WIDTH(96)
HOTPLAN_DEFINE_WIDTH(104)
HOTPLAN_DEFINE_WIDTH(112)
HOTPLAN_DEFINE_WIDTH(120)
HOTPLAN_DEFINE_WIDTH(128)
HOTPLAN_DEFINE_WIDTH(136)
HOTPLAN_DEFINE_WIDTH(144)
HOTPLAN_DEFINE_WIDTH(152)
HOTPLAN_DEFINE_WIDTH(160)
HOTPLAN_DEFINE_WIDTH(168)
HOTPLAN_DEFINE_WIDTH(176)
HOTPLAN_DEFINE_WIDTH(184)
HOTPLAN_DEFINE_WIDTH(192)

}  // namespace hotplan::cuda
