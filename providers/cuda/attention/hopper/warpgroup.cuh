// Matrix products that four warps start together, and that run while they go on.
//
// A warpgroup holds 64 rows of sums: each warp has 16, as tiles of 8 columns in the layout that
// common/cuda/tensor_core.cuh describes.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

namespace hotplan::cuda::attention::hopper {

inline constexpr int kGroupThreads = 128;
inline constexpr int kGroupRows = 64;

/// A matrix in shared memory is cut into panels of 64 columns. Within 8 rows of a panel, chunks of
/// 16 bytes are permuted by the row's number.
inline constexpr int kPanelColumns = 64;
inline constexpr int kPanelRowBytes = 128;

/// Where a product finds such a matrix.
class Matrix {
 public:
  __device__ Matrix(std::uint32_t address, int panel_bytes)
      : low_((address & 0x3ffffU) >> 4U | panel_bytes >> 4U << 16U) {}

  __device__ Matrix moved(int bytes) const { return Matrix(low_ + (bytes >> 4)); }
  __device__ std::uint64_t descriptor() const {
    constexpr std::uint64_t kEightRows = 8 * kPanelRowBytes >> 4;
    constexpr std::uint64_t kPermuted128Bytes = 1;
    return kPermuted128Bytes << 62U | kEightRows << 32U | low_;
  }

 private:
  __device__ explicit Matrix(std::uint32_t low) : low_(low) {}

  std::uint32_t low_;
};

/// Comes between the registers' last other use and a batch of products.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
/// Until at most `Pending` batches are under way.
template <int Pending>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving the registers' uses past this point.
template <int Tiles>
__device__ void pin(float (&sums)[Tiles][4]) {
#pragma unroll
  for (int at = 0; at < Tiles * 4; ++at) asm volatile("" : "+f"(sums[at / 4][at % 4])::"memory");
}

template <int Count>
__device__ void keep_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
__device__ void claim_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// An instruction names each of its registers, so each width has its own text.
#define HOTPLAN_NAMES_32                     \
  "%0, %1, %2, %3, %4, %5, %6, %7"           \
  ", %8, %9, %10, %11, %12, %13, %14, %15"   \
  ", %16, %17, %18, %19, %20, %21, %22, %23" \
  ", %24, %25, %26, %27, %28, %29, %30, %31"
#define HOTPLAN_NAMES_40 HOTPLAN_NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define HOTPLAN_NAMES_64                     \
  HOTPLAN_NAMES_40                           \
  ", %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55" \
  ", %56, %57, %58, %59, %60, %61, %62, %63"
#define HOTPLAN_NAMES_128                            \
  HOTPLAN_NAMES_64                                   \
  ", %64, %65, %66, %67, %68, %69, %70, %71"         \
  ", %72, %73, %74, %75, %76, %77, %78, %79"         \
  ", %80, %81, %82, %83, %84, %85, %86, %87"         \
  ", %88, %89, %90, %91, %92, %93, %94, %95"         \
  ", %96, %97, %98, %99, %100, %101, %102, %103"     \
  ", %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119" \
  ", %120, %121, %122, %123, %124, %125, %126, %127"
#define HOTPLAN_TILE(t) "+f"(sums[t][0]), "+f"(sums[t][1]), "+f"(sums[t][2]), "+f"(sums[t][3])
#define HOTPLAN_TILES(t) \
  HOTPLAN_TILE(t), HOTPLAN_TILE(t + 1), HOTPLAN_TILE(t + 2), HOTPLAN_TILE(t + 3)
#define HOTPLAN_SUMS_32 HOTPLAN_TILES(0), HOTPLAN_TILES(4)
#define HOTPLAN_SUMS_40 HOTPLAN_SUMS_32, HOTPLAN_TILE(8), HOTPLAN_TILE(9)
#define HOTPLAN_SUMS_64 HOTPLAN_SUMS_32, HOTPLAN_TILES(8), HOTPLAN_TILES(12)
#define HOTPLAN_SUMS_128 \
  HOTPLAN_SUMS_64, HOTPLAN_TILES(16), HOTPLAN_TILES(20), HOTPLAN_TILES(24), HOTPLAN_TILES(28)

#define HOTPLAN_PRODUCT(columns, count, operands, ...)                         \
  if constexpr (std::is_same_v<Element, __half>) {                             \
    HOTPLAN_TYPED_PRODUCT("f16.f16", columns, count, operands, __VA_ARGS__);   \
  } else {                                                                     \
    HOTPLAN_TYPED_PRODUCT("bf16.bf16", columns, count, operands, __VA_ARGS__); \
  }
#define HOTPLAN_TYPED_PRODUCT(types, columns, count, operands, ...)          \
  asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, %" #count             \
               ", 0;\n"                                                      \
               "wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." types \
               " {" HOTPLAN_NAMES_##count "}, " operands ";\n}"              \
               : HOTPLAN_SUMS_##count                                        \
               : __VA_ARGS__)

/// sums = a (64 x 16) @ b^T, plus the old sums if it `adds`. The numbers are those after `count`.
#define HOTPLAN_MULTIPLY_TRANSPOSED(columns, count, n1, n2)                                 \
  template <class Element>                                                                  \
  __device__ void multiply_transposed(float (&sums)[columns / 8][4], Matrix a, Matrix b,    \
                                      bool adds) {                                          \
    HOTPLAN_PRODUCT(columns, count, "%" #n1 ", %" #n2 ", adds, 1, 1, 0, 0", "r"(int{adds}), \
                    "l"(a.descriptor()), "l"(b.descriptor()))                               \
  }

HOTPLAN_MULTIPLY_TRANSPOSED(80, 40, 41, 42)
HOTPLAN_MULTIPLY_TRANSPOSED(128, 64, 65, 66)

/// sums += a (64 x 16, in registers) @ b
#define HOTPLAN_MULTIPLY_ADD(columns, count, n1, n2, n3, n4, n5)                                 \
  template <class Element>                                                                       \
  __device__ void multiply_add(float (&sums)[columns / 8][4], const std::uint32_t (&a)[4],       \
                               Matrix b) {                                                       \
    HOTPLAN_PRODUCT(columns, count,                                                              \
                    "{%" #n1 ", %" #n2 ", %" #n3 ", %" #n4 "}, %" #n5 ", adds, 1, 1, 1", "r"(1), \
                    "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b.descriptor()))             \
  }

HOTPLAN_MULTIPLY_ADD(64, 32, 33, 34, 35, 36, 37)
HOTPLAN_MULTIPLY_ADD(128, 64, 65, 66, 67, 68, 69)
HOTPLAN_MULTIPLY_ADD(256, 128, 129, 130, 131, 132, 133)

}  // namespace hotplan::cuda::attention::hopper
