#include "core/op.hpp"

#include "core/fail.hpp"

namespace hotplan::impl {

const Op& op_with_id(std::int32_t id) {
  for (const Op* op : all_ops()) {
    if (op->schema().id == id) return *op;
  }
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
