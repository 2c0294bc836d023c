#include <array>

#include "core/op.hpp"
#include "ops/attention/attention.hpp"
#include "ops/gemm/gemm.hpp"

namespace hotplan::impl {

std::span<const Op* const> all_ops() {
  static const std::array ops{&gemm_op(), &attention_op()};
  return ops;
}

}  // namespace hotplan::impl
