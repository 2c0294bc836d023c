#include "core/call_memo.hpp"

#include <algorithm>

namespace hotplan::impl {

KeyedProblem::KeyedProblem(const Problem& valid)
    : problem(valid), key(Key::exact(valid)), empty(valid.empty()) {
  for (int slot = 0; slot < valid.schema->operand_count(); ++slot) {
    if (valid.has(slot)) ranges[slot] = byte_range(valid.operands[slot]);
  }
}

void CallSignature::assign(const CallSignature& other) {
  hash_ = other.hash_;
  count_ = other.count_;
  std::copy_n(other.words_.begin(), count_, words_.begin());
}

}  // namespace hotplan::impl
