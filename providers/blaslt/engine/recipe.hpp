// Turns a gemm problem into one BLASLt matmul, with an elementwise pass before or after if needed.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include <cstdint>

#include "blaslt/engine/matmul.hpp"

namespace hotplan::blaslt {

/// What happens around the matmul.
struct Steps {
  /// The matmul computes out transposed, from b and a. That is how a row-major out is done.
  bool swapped = false;
  /// A pass first writes c to out, since the library cannot read c as it lies.
  bool seed_with_c = false;
  /// A pass first writes the bias to out, plus beta * c if there is a c.
  bool seed_with_bias = false;
  /// A pass applies this afterwards.
  std::int32_t late_activation = HOTPLAN_ACTIVATION_NONE;

  bool operator==(const Steps&) const = default;
};

struct Recipe {
  /// Why there is none; null if there is one.
  const char* refusal = nullptr;
  Matmul matmul{};
  Steps steps{};
  Strides c_strides{};
  Strides bias_strides{};
};

/// Quick, and allocates nothing: it runs for every launch.
Recipe make_recipe(const sdk::Problem& problem);

/// What takes a pass, in words; null if nothing does.
const char* unfused_part(const Steps& steps);

/// Whether an algorithm found for `planned` may be asked about `other`: the two differ in sizes and
/// strides only, and `other` is at least as aligned. The library's own check sees no pointers.
bool same_kind(const Recipe& planned, const Recipe& other);

}  // namespace hotplan::blaslt
