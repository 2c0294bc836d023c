// Scaling an element and changing its type, with the types known only at run time.
#pragma once

#include <hotplan/provider.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "common/cuda/numeric.cuh"

namespace hotplan::cuda::copy {

struct Conversion {
  /// Whether the bits only move.
  __host__ __device__ bool is_identity() const { return from == to && alpha == 1; }

  double alpha;
  std::int32_t from;
  std::int32_t to;
};

template <class In, class Out>
struct Converter {
  using Real = std::common_type_t<Accumulator<In>, Accumulator<Out>>;

  template <class Word>
  __device__ Out operator()(Word word) const {
    In element;
    memcpy(static_cast<void*>(&element), &word, sizeof word);
    return round_to<Out>(alpha * widen(element));
  }

  Real alpha;
};

template <class In, class Body>
__device__ void with_converter_from(const Conversion& conversion, const Body& body) {
  const auto with = [&]<class Out>(Out /*type*/) {
    using Chosen = Converter<In, Out>;
    body(Chosen{static_cast<typename Chosen::Real>(conversion.alpha)});
  };
  if (conversion.to == HOTPLAN_DTYPE_F32) return with(float{});
  if (conversion.to == HOTPLAN_DTYPE_F16) return with(__half{});
  if (conversion.to == HOTPLAN_DTYPE_BF16) return with(__nv_bfloat16{});
  with(double{});
}

/// Calls `body` with the Converter for elements that are held as a Word.
template <class Word, class Body>
__device__ void with_converter(const Conversion& conversion, const Body& body) {
  if constexpr (sizeof(Word) == sizeof(double)) {
    with_converter_from<double>(conversion, body);
  } else if constexpr (sizeof(Word) == sizeof(float)) {
    with_converter_from<float>(conversion, body);
  } else if (conversion.from == HOTPLAN_DTYPE_F16) {
    with_converter_from<__half>(conversion, body);
  } else {
    with_converter_from<__nv_bfloat16>(conversion, body);
  }
}

}  // namespace hotplan::cuda::copy
