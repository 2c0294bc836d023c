// Their shared memory also stages the mask, and most take tiles of keys that sparse masks fill.
#include <array>

#include "cuda/attention/hopper/kernel.cuh"

namespace hotplan::cuda::attention::hopper {
namespace {

template <class Element>
std::span<const Variant> variants() {
  // Depth, columns of v, consumer warpgroups, keys, and blocks on a multiprocessor.
  static const std::array kAll{
      variant<Shape<Element, true, 64, 64, 1, 64, 2>>(0.70F),
      variant<Shape<Element, true, 64, 64, 2, 128>>(1.20F),
      variant<Shape<Element, true, 96, 96, 2, 128>>(1.38F),
      variant<Shape<Element, true, 128, 128, 1, 128>>(1.10F),
      variant<Shape<Element, true, 128, 128, 2, 128>>(1.55F),
      variant<Shape<Element, true, 192, 128, 2, 64>>(1.05F),
      variant<Shape<Element, true, 256, 256, 2, 64>>(1.55F),
      variant<Shape<Element, true, 576, 256, 1, 32>>(0.90F),
  };
  return kAll;
}

}  // namespace

std::span<const Variant> masked_variants(std::int32_t dtype) {
  return with_16_bit_type(dtype, []<class Element>(Element) { return variants<Element>(); });
}

}  // namespace hotplan::cuda::attention::hopper
