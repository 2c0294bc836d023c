// One shape of the kernel.
#pragma once

#include <cstdint>
#include <span>

namespace hotplan::cuda::attention::hopper {

struct Work;

struct Variant {
  void (*kernel)(Work);
  int depth;
  int columns;
  int rows;
  int keys;
  int threads;
  int resident;
  int shared_bytes;
  float step_microseconds;  ///< On an H100, with all multiprocessors busy.
};

/// Each is instantiated in a file of its own, so that they compile side by side.
std::span<const Variant> unmasked_variants(std::int32_t dtype);
std::span<const Variant> masked_variants(std::int32_t dtype);
std::span<const Variant> variants_with_softmax_options(std::int32_t dtype, bool masked);

}  // namespace hotplan::cuda::attention::hopper
