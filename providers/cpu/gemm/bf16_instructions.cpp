#include "cpu/gemm/bf16_instructions.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>

#include "cpu/simd.hpp"

namespace hotplan::cpu::gemm {
namespace {

[[HOTPLAN_AMX]] void configure_tiles() {
  struct alignas(64) Configuration {
    std::array<std::uint8_t, 16> palette{1};
    std::array<std::uint16_t, 16> row_bytes{64, 64, 64, 64, 64, 64, 64, 64};
    std::array<std::uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
  };
  static constexpr Configuration kConfiguration;
  // GCC 12's intrinsic tells the compiler that it reads only the first 8 bytes.
  asm volatile("ldtilecfg %0" ::"m"(kConfiguration));
}

[[HOTPLAN_AMX]] void release_tiles() { _tile_release(); }

}  // namespace

bool has_bf16_instructions() {
  return instruction_set() == InstructionSet::avx512 && __builtin_cpu_supports("avx512bf16");
}

bool has_amx() {
  static const bool granted = [] {
    constexpr unsigned kBf16AndTiles = (1U << 22U) | (1U << 24U);
    constexpr int kRequestPermission = 0x1023;
    constexpr int kTileData = 18;
    std::array<unsigned, 4> leaf{};
    return __get_cpuid_count(7, 0, leaf.data(), &leaf[1], &leaf[2], &leaf[3]) != 0 &&
           (leaf[3] & kBf16AndTiles) == kBf16AndTiles &&
           syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  }();
  return granted;
}

AmxSession::AmxSession() {
  if (has_amx()) configure_tiles();
}

AmxSession::~AmxSession() {
  if (has_amx()) release_tiles();
}

}  // namespace hotplan::cpu::gemm
#endif
