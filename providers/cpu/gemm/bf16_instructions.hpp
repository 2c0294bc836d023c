// AVX512-BF16 and AMX, which multiply bf16 as it is. Both take subnormal numbers for zero.
#pragma once

#ifdef __x86_64__
#define HOTPLAN_AVX512_BF16 gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx512bf16")
#define HOTPLAN_AMX gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx512bf16,amx-tile,amx-bf16")

namespace hotplan::cpu::gemm {

bool has_bf16_instructions();
bool has_amx();

/// While one lives, its thread may use the eight AMX tiles, of 16 rows of 64 bytes each. Without
/// AMX it does nothing.
struct AmxSession {
  AmxSession();
  AmxSession(const AmxSession&) = delete;
  AmxSession& operator=(const AmxSession&) = delete;
  ~AmxSession();
};

}  // namespace hotplan::cpu::gemm
#else
namespace hotplan::cpu::gemm {
inline bool has_bf16_instructions() { return false; }
}  // namespace hotplan::cpu::gemm
#endif
