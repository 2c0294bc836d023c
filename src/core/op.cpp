#include "core/op.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/fail.hpp"

namespace hotplan::impl {
namespace {

constinit std::array<const Op*, kMaxOpId + 1> ops_by_id{};
constinit std::array<const Op*, kMaxOpId> ops_in_order{};
constinit std::size_t op_count = 0;

}  // namespace

void register_op(const Op& op) {
  const Op*& place = ops_by_id[op.schema().id];
  if (place != nullptr) throw std::logic_error("two ops have one id");
  place = &op;
  std::ranges::remove_copy(ops_by_id, ops_in_order.begin(), nullptr);
  ++op_count;
}

std::span<const Op* const> all_ops() { return std::span(ops_in_order).first(op_count); }

const Op& op_with_id(std::int32_t id) {
  if (id >= 0 && id <= kMaxOpId && ops_by_id[id] != nullptr) return *ops_by_id[id];
  fail(ErrorCode::unsupported, "", "op {} needs a later hotplan than {}", id, HOTPLAN_VERSION);
}

const Op& op_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Op* op : all_ops()) {
    if (op->schema().name == name) return *op;
    names.push_back(op->schema().name);
  }
  fail(ErrorCode::syntax, "", "'{}' is not an op; the ops are {}", name, joined(names));
}

}  // namespace hotplan::impl
