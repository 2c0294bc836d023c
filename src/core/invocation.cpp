#include "core/invocation.hpp"

#include <bit>

#include "core/fail.hpp"
#include "core/overlap.hpp"

namespace hotplan::impl {
namespace {

int alignment_of(const void* address) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(address) | kMaxAlignment;
  return 1 << std::countr_zero(bits);
}

void check_slot_counts(const Schema& schema, const detail::Call& call) {
  if (call.operands.size() > schema.operands.size() ||
      call.options.size() > schema.options.size() || call.scalars.size() > schema.scalars.size()) {
    fail(ErrorCode::unsupported, schema.name, "the program was built for a later hotplan than {}",
         HOTPLAN_VERSION);
  }
}

void mark_aliases(Problem& problem, const Buffers& buffers) {
  const Schema& schema = *problem.schema;
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    if (buffers[slot] == nullptr) continue;
    for (std::uint32_t rest = schema.operands[slot].may_be; rest != 0; rest &= rest - 1) {
      const int output = std::countr_zero(rest);
      if (buffers[slot] == buffers[output] &&
          same_elements(problem.operands[slot], problem.operands[output])) {
        problem.operands[slot].alias = output;
      }
    }
  }
}

/// Some memory that a call touches, with its bounds for a quick first test.
struct Region {
  const Layout* layout;
  std::uintptr_t address;
  std::uintptr_t begin;
  std::uintptr_t end;

  bool near(const Region& other) const { return begin < other.end && other.begin < end; }
};

Region region_of(const Layout& layout, const void* data) {
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  const ByteRange range = byte_range(layout);
  return {&layout, address, address + range.begin, address + range.end};
}

void check_apart(const Schema& schema, std::string_view written_name, const Region& written,
                 std::string_view other_name, const Region& other) {
  const auto distance = static_cast<std::int64_t>(other.address - written.address);
  const Overlap overlap = overlaps(*written.layout, *other.layout, distance);
  if (overlap == Overlap::no) return;
  reject(schema.name, "{} {} {}, which starts {} bytes from it", written_name,
         overlap == Overlap::yes ? "overlaps" : "may overlap", other_name, distance);
}

using Regions = std::array<Region, kMaxOperands>;

void check_workspace(const Problem& problem, const Regions& regions, const Workspace& workspace) {
  const Schema& schema = *problem.schema;
  if (workspace.data == nullptr || workspace.bytes > kMaxSpan) {
    reject(schema.name, "no workspace of {} bytes can be at address {}", workspace.bytes,
           workspace.data);
  }
  const Layout layout{.dtype = HOTPLAN_DTYPE_BOOL,
                      .rank = 1,
                      .alignment = 1,
                      .alias = kNoSlot,
                      .sizes = {static_cast<std::int64_t>(workspace.bytes)},
                      .strides = {1}};
  const Region region = region_of(layout, workspace.data);
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    if (problem.has(slot) && region.near(regions[slot])) {
      check_apart(schema, "the workspace", region, schema.operands[slot].name, regions[slot]);
    }
  }
}

}  // namespace

Invocation::Invocation(const detail::Call& call, const detail::PackedCallOptions& options)
    : problem(op_with_id(call.op)) {
  const Schema& schema = *problem.schema;
  check_slot_counts(schema, call);
  for (std::size_t slot = 0; slot < schema.operands.size(); ++slot) {
    const Tensor* const tensor = slot < call.operands.size() ? call.operands[slot] : nullptr;
    if (tensor == nullptr || !*tensor) {
      const OperandSpec& spec = schema.operands[slot];
      if (!spec.optional) reject(schema.name, "{} is required", spec.name);
      continue;
    }
    tensors[slot] = tensor;
    buffers[slot] = tensor->data();
    problem.operands[slot].dtype = static_cast<std::int32_t>(tensor->dtype());
    problem.operands[slot].alignment = alignment_of(tensor->data());
  }
  for (std::size_t slot = 0; slot < call.options.size(); ++slot) {
    problem.options[slot] = call.options[slot];
  }
  for (std::size_t slot = 0; slot < schema.scalars.size(); ++slot) {
    scalars[slot] =
        slot < call.scalars.size() ? call.scalars[slot] : schema.scalars[slot].default_value;
  }
  problem.apply(options);
  problem.op->describe(tensors, problem);
  finish(problem);
  mark_aliases(problem, buffers);
  problem.op->resolve_scalars(problem, scalars);
}

void Invocation::check_memory(const Workspace& workspace) const {
  const Schema& schema = *problem.schema;
  const int count = schema.operand_count();
  Regions regions;
  for (int slot = 0; slot < count; ++slot) {
    if (!problem.has(slot)) continue;
    const OperandSpec& spec = schema.operands[slot];
    regions[slot] = region_of(problem.operands[slot], buffers[slot]);
    if (buffers[slot] == nullptr && !empty(problem.operands[slot])) {
      reject(schema.name, "{} is a null pointer", spec.name);
    }
    if (spec.output && !tensors[slot]->writable()) {
      reject(schema.name, "{} is read-only", spec.name);
    }
  }
  for (int output = 0; output < count; ++output) {
    if (!schema.operands[output].output || !problem.has(output)) continue;
    for (int slot = 0; slot < count; ++slot) {
      if (slot == output || !problem.has(slot) || !regions[output].near(regions[slot])) continue;
      if (problem.operands[slot].alias == output) continue;
      check_apart(schema, schema.operands[output].name, regions[output], schema.operands[slot].name,
                  regions[slot]);
    }
  }
  if (workspace.given && workspace.bytes != 0) check_workspace(problem, regions, workspace);
}

}  // namespace hotplan::impl
