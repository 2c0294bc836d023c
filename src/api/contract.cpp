#include <hotplan/contract.hpp>

#include <algorithm>

#include "core/fail.hpp"
#include "ops/contract/spec.hpp"

namespace hotplan {

std::vector<std::int64_t> contract_sizes(std::string_view spec, const Tensor& a, const Tensor& b) {
  return impl::as_errors([&] {
    if (!a || !b) impl::reject("contract", "{} is required", a ? "b" : "a");
    const impl::Op& op = impl::op_with_id(HOTPLAN_OP_CONTRACT);
    const impl::Tensors inputs{&a, &b};
    impl::Options options{};
    op.notation()->read(spec, inputs, options);
    const Tensor out = op.infer(inputs, options, HOTPLAN_CONTRACT_OUT);
    return std::vector(out.sizes().begin(), out.sizes().end());
  });
}

detail::PackedIndices detail::pack_indices(
    std::string_view spec, const std::array<std::span<const std::int32_t>, 3>& modes,
    const std::array<const Tensor*, 3>& tensors) {
  if (!spec.empty() && !std::ranges::all_of(modes, &std::span<const std::int32_t>::empty)) {
    impl::reject("contract", "give either a spec or modes, not both");
  }
  const impl::Spec read = spec.empty() ? impl::Spec(modes) : impl::Spec(spec, tensors);
  read.check(tensors);
  return read.packed();
}

}  // namespace hotplan
