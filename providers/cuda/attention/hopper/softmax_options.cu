// Fewer shapes than without a soft cap, sinks or lse, so that they compile in less time.
#include <array>

#include "cuda/attention/hopper/kernel.cuh"

namespace hotplan::cuda::attention::hopper {
namespace {

template <class Element>
std::span<const Variant> variants(bool masked) {
  // Depth, columns of v, consumer warpgroups, and keys.
  static const std::array kUnmasked{
      variant<WithSoftmaxOptions<Shape<Element, false, 64, 64, 1, 128>>>(0.85F),
      variant<WithSoftmaxOptions<Shape<Element, false, 64, 64, 3, 128>>>(1.45F),
      variant<WithSoftmaxOptions<Shape<Element, false, 96, 96, 3, 96>>>(1.39F),
      variant<WithSoftmaxOptions<Shape<Element, false, 128, 128, 1, 128>>>(1.08F),
      variant<WithSoftmaxOptions<Shape<Element, false, 128, 128, 2, 128>>>(1.52F),
      variant<WithSoftmaxOptions<Shape<Element, false, 192, 128, 2, 96>>>(1.40F),
      variant<WithSoftmaxOptions<Shape<Element, false, 256, 256, 2, 80>>>(1.80F),
      variant<WithSoftmaxOptions<Shape<Element, false, 576, 256, 1, 32>>>(0.90F),
  };
  static const std::array kMasked{
      variant<WithSoftmaxOptions<Shape<Element, true, 64, 64, 2, 128>>>(1.20F),
      variant<WithSoftmaxOptions<Shape<Element, true, 128, 128, 2, 128>>>(1.55F),
      variant<WithSoftmaxOptions<Shape<Element, true, 256, 256, 2, 64>>>(1.55F),
      variant<WithSoftmaxOptions<Shape<Element, true, 576, 256, 1, 32>>>(0.90F),
  };
  return masked ? std::span<const Variant>(kMasked) : kUnmasked;
}

}  // namespace

std::span<const Variant> variants_with_softmax_options(std::int32_t dtype, bool masked) {
  return with_16_bit_type(dtype, [&]<class Element>(Element) { return variants<Element>(masked); });
}

}  // namespace hotplan::cuda::attention::hopper
