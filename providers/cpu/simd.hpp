// Compiles a loop once for each instruction set and picks one at run time. A branch does the
// picking, since an ifunc's resolver runs before ThreadSanitizer has started and crashes under it.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace hotplan::cpu {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

constexpr const char* to_string(InstructionSet set) {
  if (set == InstructionSet::avx512) return "AVX-512";
  return set == InstructionSet::avx2 ? "AVX2" : "128-bit vectors";
}

inline InstructionSet instruction_set() {
#ifdef __x86_64__
  static const InstructionSet best = [] {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
      return InstructionSet::baseline;
    }
    const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq");
    return avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
  }();
  return best;
#else
  return InstructionSet::baseline;
#endif
}

template <int Bytes>
using VectorBytes = std::integral_constant<int, Bytes>;

namespace detail {

template <class T, int Lanes>
struct VectorOf {
  using Type [[gnu::vector_size(sizeof(T) * Lanes)]] = T;
};

template <class Body>
[[gnu::flatten, gnu::noinline]] void with_baseline(const Body& body) {
  body(VectorBytes<16>{});
}

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::target("avx2,fma")]] void with_avx2(const Body& body) {
  body(VectorBytes<32>{});
}

template <class Body>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq,fma")]] void with_avx512(
    const Body& body) {
  body(VectorBytes<64>{});
}
#endif

}  // namespace detail

/// Avoid comparing these: GCC picks the type of a mask before it knows the instruction set.
template <class T, int Lanes>
using Vector = typename detail::VectorOf<T, Lanes>::Type;

template <int Lanes, class Real>
Real sum_of_lanes(Vector<Real, Lanes> vector) {
  if constexpr (Lanes == 2) {
    return vector[0] + vector[1];
  } else {
    Vector<Real, Lanes / 2> halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return sum_of_lanes<Lanes / 2, Real>(halves[0] + halves[1]);
  }
}

/// Calls `body(VectorBytes<N>{})`, compiled with all that it calls for this CPU's widest vectors.
template <class Body>
void vectorized(const Body& body) {
#ifdef __x86_64__
  if (instruction_set() == InstructionSet::avx512) return detail::with_avx512(body);
  if (instruction_set() == InstructionSet::avx2) return detail::with_avx2(body);
#endif
  detail::with_baseline(body);
}

}  // namespace hotplan::cpu
