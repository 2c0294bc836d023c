// WGMMA: matrix products that a warpgroup of four warps starts together, and that run while it goes
// on. They need sm_90a.
//
// A warpgroup holds 64 rows of accumulators: each warp has 16, as tiles of 8 columns in the layout
// that common/cuda/tensor_core.cuh describes.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "common/cuda/warp.cuh"

namespace hotplan::cuda {

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kWgmmaRows = 64;

/// A 16-bit matrix in shared memory is cut into panels of 64 columns, with the 128-byte swizzle:
/// within 8 rows of a panel, chunks of 16 bytes are permuted by the row's number.
inline constexpr int kPanelColumns = 64;
inline constexpr int kPanelRowBytes = 128;

/// Which way a matrix is contiguous: along the summed index, or along the result's.
enum class Major : std::uint8_t { k, mn };

/// Where WGMMA finds such a matrix.
class MatrixDescriptor {
 public:
  __device__ MatrixDescriptor(std::uint32_t address, int panel_bytes)
      : low_((address & 0x3ffffU) >> 4U | panel_bytes >> 4U << 16U) {}

  __device__ MatrixDescriptor moved(int bytes) const {
    return MatrixDescriptor(low_ + (bytes >> 4));
  }
  __device__ std::uint64_t bits() const {
    constexpr std::uint64_t kEightRows = 8 * kPanelRowBytes >> 4;
    constexpr std::uint64_t kSwizzle128Bytes = 1;
    return kSwizzle128Bytes << 62U | kEightRows << 32U | low_;
  }

 private:
  __device__ explicit MatrixDescriptor(std::uint32_t low) : low_(low) {}

  std::uint32_t low_;
};

/// The shuffle tells the compiler that a warp agrees on it.
__device__ inline int warpgroup_index() {
  return __shfl_sync(kAllLanes, threadIdx.x / kWarpgroupThreads, 0);
}

/// Comes between the registers' last other use and a group of WGMMAs.
__device__ inline void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
/// Until at most `Pending` groups are under way.
template <int Pending>
__device__ void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving the accumulators' uses past this point.
template <int Tiles>
__device__ void fence_accumulators(float (&d)[Tiles][4]) {
#pragma unroll
  for (int at = 0; at < Tiles * 4; ++at) asm volatile("" : "+f"(d[at / 4][at % 4])::"memory");
}

/// Producer warpgroups hand registers to the consumers.
template <int Count>
__device__ void setmaxnreg_decrease() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
__device__ void setmaxnreg_increase() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// An instruction names each of its registers, so each width has its own text.
#define HOTPLAN_NAMES_16           \
  "%0, %1, %2, %3, %4, %5, %6, %7" \
  ", %8, %9, %10, %11, %12, %13, %14, %15"
#define HOTPLAN_NAMES_32                     \
  HOTPLAN_NAMES_16                           \
  ", %16, %17, %18, %19, %20, %21, %22, %23" \
  ", %24, %25, %26, %27, %28, %29, %30, %31"
#define HOTPLAN_NAMES_40 HOTPLAN_NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define HOTPLAN_NAMES_48 HOTPLAN_NAMES_40 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define HOTPLAN_NAMES_64                     \
  HOTPLAN_NAMES_48                           \
  ", %48, %49, %50, %51, %52, %53, %54, %55" \
  ", %56, %57, %58, %59, %60, %61, %62, %63"
#define HOTPLAN_NAMES_96                     \
  HOTPLAN_NAMES_64                           \
  ", %64, %65, %66, %67, %68, %69, %70, %71" \
  ", %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87" \
  ", %88, %89, %90, %91, %92, %93, %94, %95"
#define HOTPLAN_NAMES_128                            \
  HOTPLAN_NAMES_96                                   \
  ", %96, %97, %98, %99, %100, %101, %102, %103"     \
  ", %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119" \
  ", %120, %121, %122, %123, %124, %125, %126, %127"
#define HOTPLAN_TILE(t) "+f"(d[t][0]), "+f"(d[t][1]), "+f"(d[t][2]), "+f"(d[t][3])
#define HOTPLAN_TILES(t) \
  HOTPLAN_TILE(t), HOTPLAN_TILE(t + 1), HOTPLAN_TILE(t + 2), HOTPLAN_TILE(t + 3)
#define HOTPLAN_REGISTERS_16 HOTPLAN_TILES(0)
#define HOTPLAN_REGISTERS_32 HOTPLAN_REGISTERS_16, HOTPLAN_TILES(4)
#define HOTPLAN_REGISTERS_40 HOTPLAN_REGISTERS_32, HOTPLAN_TILE(8), HOTPLAN_TILE(9)
#define HOTPLAN_REGISTERS_48 HOTPLAN_REGISTERS_32, HOTPLAN_TILES(8)
#define HOTPLAN_REGISTERS_64 HOTPLAN_REGISTERS_48, HOTPLAN_TILES(12)
#define HOTPLAN_REGISTERS_96 HOTPLAN_REGISTERS_64, HOTPLAN_TILES(16), HOTPLAN_TILES(20)
#define HOTPLAN_REGISTERS_128 HOTPLAN_REGISTERS_96, HOTPLAN_TILES(24), HOTPLAN_TILES(28)

#define HOTPLAN_WGMMA(columns, count, operands, ...)                         \
  if constexpr (std::is_same_v<Element, __half>) {                           \
    HOTPLAN_TYPED_WGMMA("f16.f16", columns, count, operands, __VA_ARGS__);   \
  } else {                                                                   \
    HOTPLAN_TYPED_WGMMA("bf16.bf16", columns, count, operands, __VA_ARGS__); \
  }
#define HOTPLAN_TYPED_WGMMA(types, columns, count, operands, ...)            \
  asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, %" #count             \
               ", 0;\n"                                                      \
               "wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." types \
               " {" HOTPLAN_NAMES_##count "}, " operands ";\n}"              \
               : HOTPLAN_REGISTERS_##count                                   \
               : __VA_ARGS__)

/// d = a (64 x 16) @ b (16 x columns), plus the old d if it `accumulates`. `a` is K-major in shared
/// memory, or in registers. The numbers are those after `count`.
#define HOTPLAN_DEFINE_WGMMA(columns, count, n1, n2, n3, n4, n5, n6)                             \
  template <class Element, Major B>                                                              \
  __device__ void wgmma(float (&d)[columns / 8][4], MatrixDescriptor a, MatrixDescriptor b,      \
                        bool accumulates) {                                                      \
    HOTPLAN_WGMMA(columns, count, "%" #n1 ", %" #n2 ", adds, 1, 1, 0, %" #n3,                    \
                  "r"(int{accumulates}), "l"(a.bits()), "l"(b.bits()), "n"(int{B == Major::mn})) \
  }                                                                                              \
  template <class Element, Major B>                                                              \
  __device__ void wgmma(float (&d)[columns / 8][4], const std::uint32_t (&a)[4],                 \
                        MatrixDescriptor b, bool accumulates) {                                  \
    HOTPLAN_WGMMA(columns, count,                                                                \
                  "{%" #n1 ", %" #n2 ", %" #n3 ", %" #n4 "}, %" #n5 ", adds, 1, 1, %" #n6,       \
                  "r"(int{accumulates}), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]),             \
                  "l"(b.bits()), "n"(int{B == Major::mn}))                                       \
  }

HOTPLAN_DEFINE_WGMMA(32, 16, 17, 18, 19, 20, 21, 22)
HOTPLAN_DEFINE_WGMMA(64, 32, 33, 34, 35, 36, 37, 38)
HOTPLAN_DEFINE_WGMMA(80, 40, 41, 42, 43, 44, 45, 46)
HOTPLAN_DEFINE_WGMMA(96, 48, 49, 50, 51, 52, 53, 54)
HOTPLAN_DEFINE_WGMMA(128, 64, 65, 66, 67, 68, 69, 70)
HOTPLAN_DEFINE_WGMMA(192, 96, 97, 98, 99, 100, 101, 102)
HOTPLAN_DEFINE_WGMMA(256, 128, 129, 130, 131, 132, 133, 134)

}  // namespace hotplan::cuda
