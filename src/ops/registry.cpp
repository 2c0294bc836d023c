#include <array>

#include "core/op.hpp"
#include "ops/attention/attention.hpp"
#include "ops/batch_norm/batch_norm.hpp"
#include "ops/contract/contract.hpp"
#include "ops/copy/copy.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/norm/norm.hpp"

namespace hotplan::impl {

std::span<const Op* const> all_ops() {
  static const std::array ops{&gemm_op(),       &attention_op(), &layer_norm_op(), &rms_norm_op(),
                              &batch_norm_op(), &copy_op(),      &contract_op()};
  return ops;
}

}  // namespace hotplan::impl
