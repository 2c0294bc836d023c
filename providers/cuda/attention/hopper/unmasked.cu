// More rows make better use of the tensor cores, and fewer spread a small problem further.
#include <array>

#include "cuda/attention/hopper/kernel.cuh"

namespace hotplan::cuda::attention::hopper {
namespace {

template <class Element>
std::span<const Variant> variants() {
  // Depth, columns of v, consumer warpgroups, keys, and blocks on a multiprocessor.
  static const std::array kAll{
      variant<Shape<Element, false, 64, 64, 1, 64, 2>>(0.66F),
      variant<Shape<Element, false, 64, 64, 1, 128>>(0.85F),
      variant<Shape<Element, false, 64, 64, 2, 128>>(1.17F),
      variant<Shape<Element, false, 64, 64, 3, 128>>(1.45F),
      variant<Shape<Element, false, 80, 80, 3, 96>>(1.29F),
      variant<Shape<Element, false, 96, 96, 3, 96>>(1.39F),
      variant<Shape<Element, false, 128, 128, 1, 128>>(1.08F),
      variant<Shape<Element, false, 128, 128, 2, 128>>(1.52F),
      variant<Shape<Element, false, 128, 128, 3, 80>>(1.39F),
      variant<Shape<Element, false, 192, 128, 2, 96>>(1.40F),
      variant<Shape<Element, false, 192, 192, 2, 96>>(1.65F),
      variant<Shape<Element, false, 256, 256, 2, 80>>(1.80F),
      variant<Shape<Element, false, 512, 256, 2, 32>>(1.30F),
      variant<Shape<Element, false, 576, 256, 1, 32>>(0.90F),
  };
  return kAll;
}

}  // namespace

std::span<const Variant> unmasked_variants(std::int32_t dtype) {
  return with_16_bit_type(dtype, []<class Element>(Element) { return variants<Element>(); });
}

}  // namespace hotplan::cuda::attention::hopper
