#include "core/call_memo.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace hotplan::impl {
namespace {

// These two have no destructor, so a call from another thread_local's destructor can read them.
thread_local CallMemo::Slots* idle_slots = nullptr;
thread_local bool slots_were_made = false;

struct SlotsOwner {
  SlotsOwner() = default;
  SlotsOwner(const SlotsOwner&) = delete;
  SlotsOwner& operator=(const SlotsOwner&) = delete;
  ~SlotsOwner() { delete std::exchange(idle_slots, nullptr); }
};

CallMemo::Slots* borrow() {
  if (idle_slots != nullptr || std::exchange(slots_were_made, true)) {
    return std::exchange(idle_slots, nullptr);
  }
  thread_local const SlotsOwner owner;
  return new (std::nothrow) CallMemo::Slots;
}

}  // namespace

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

CallMemo::CallMemo() : slots_(borrow()) {}

CallMemo::~CallMemo() {
  if (slots_ != nullptr) idle_slots = slots_;
}

}  // namespace hotplan::impl
