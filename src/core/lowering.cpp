#include "core/lowering.hpp"

#include "core/op.hpp"

namespace hotplan::impl {

void Step::set(int slot, const Placed& tensor) {
  problem.operands[slot] = tensor.layout;
  problem.operands[slot].alias = kNoSlot;
  places[slot] = tensor.place;
}

void Step::pass_scalar(int slot, const Problem& whole, int source) {
  scalar_sources[slot] = source;
  if (!whole.is_constant(source)) return;
  problem.constant_slots |= HOTPLAN_SLOT(slot);
  problem.constants[slot] = whole.constants[source];
}

void Step::finish(int size_count) {
  const Schema& schema = *problem.schema;
  problem.size_count = size_count;
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    if (!problem.has(slot)) continue;
    Layout& layout = problem.operands[slot];
    const Dims dims = problem.op->dims(problem, slot);
    for (int dim = 0; dim < layout.rank; ++dim) {
      problem.sizes[dims[dim]] = layout.sizes[dim];
      if (layout.sizes[dim] == 1) layout.strides[dim] = 0;
    }
  }
  for (int slot = 0; slot < schema.scalar_count(); ++slot) {
    if (scalar_sources[slot] != kNoSlot) continue;
    problem.constant_slots |= HOTPLAN_SLOT(slot);
    problem.constants[slot] = schema.scalars[slot].default_value;
  }
  problem.op->canonicalize(problem);
}

Placed Lowering::add_temporary(const Layout& layout) {
  Placed temporary{layout, {kNoSlot, static_cast<std::int64_t>(temporary_bytes_)}};
  temporary.layout.alignment = kMaxAlignment;
  temporary_bytes_ += round_up_to(byte_range(layout).bytes(), HOTPLAN_WORKSPACE_ALIGNMENT);
  return temporary;
}

bool Lowering::changes_input_before(int step, const Problem& whole) const {
  for (int earlier = 0; earlier < step; ++earlier) {
    const Step& one = (*this)[earlier];
    const int written = one.places[one.problem.schema->main_output].operand;
    for (int slot = 0; written != kNoSlot && slot < whole.schema->operand_count(); ++slot) {
      if (whole.has(slot) && whole.operands[slot].alias == written) return true;
    }
  }
  return false;
}

}  // namespace hotplan::impl
