#include "core/key.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "core/op.hpp"

namespace hotplan::impl {
namespace {

/// Five bits for each dimension that is not broadcast, innermost first: which it is, and its sign.
std::uint64_t stride_order(const Layout& layout, const Dims& order) {
  std::uint64_t word = 0;
  for (const unsigned dim : order) {
    word = (word << 5U) | ((dim + 1) << 1U) | (layout.strides[dim] < 0 ? 1U : 0U);
  }
  return word;
}

}  // namespace

Key::Key(const Problem& problem, Scope scope) {
  const bool family = scope == Scope::family;
  const int size_count = scope == Scope::kind ? 0 : problem.size_count;
  const Schema& schema = *problem.schema;
  const std::string_view use = problem.use.text();
  std::uint64_t* next = words_.data();
  const auto put = [&](auto word) { *next++ = static_cast<std::uint64_t>(word); };

  static_assert(kMaxScalars <= 8, "the constant slots take one byte");
  put(pack_bytes(schema.id, size_count, problem.constant_slots, use.size()));
  put(problem.tag);
  put(problem.workspace_limit);
  for (int slot = 0; slot < size_count; ++slot) {
    if (!family || !schema.sizes[slot].roundable) put(problem.sizes[slot]);
  }
  for (int slot = 0; slot < schema.option_count(); ++slot) put(problem.options[slot]);
  for (int slot = 0; problem.constant_slots != 0 && slot < schema.scalar_count(); ++slot) {
    if (problem.is_constant(slot)) put(std::bit_cast<std::uint64_t>(problem.constants[slot]));
  }
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    const Layout& layout = problem.operands[slot];
    if (!present(layout) || scope == Scope::kind) {
      put(layout.dtype);
    } else if (family) {
      const Dims order = innermost_first(layout);
      const bool contiguous = order.size() > 0 && std::abs(layout.strides[order[0]]) == 1;
      put(pack_bytes(layout.dtype, layout.rank, layout.alignment, layout.alias, contiguous,
                     sdk::stride_alignment(layout)));
      put(stride_order(layout, order));
    } else {
      put(pack_bytes(layout.dtype, layout.rank, layout.alignment, layout.alias));
      for (const std::int64_t stride : strides(layout)) put(stride);
    }
  }
  for_each_word(use, put);
  count_ = static_cast<std::size_t>(next - words_.data());
  hash_ = XXH3_64bits(words_.data(), count_ * sizeof *next);
}

Problem problem_of(KeyView exact) {
  const std::uint64_t* next = exact.words.data();
  const auto take = [&] { return static_cast<std::int64_t>(*next++); };
  const auto byte = [](std::int64_t word, int from_last) {
    return static_cast<int>((word >> (8 * from_last)) & 0xFF);
  };

  const std::int64_t head = take();
  Problem problem(op_with_id(byte(head, 3)));
  const Schema& schema = *problem.schema;
  problem.size_count = byte(head, 2);
  problem.constant_slots = static_cast<std::uint32_t>(byte(head, 1));
  problem.tag = take();
  problem.workspace_limit = static_cast<std::uint64_t>(take());
  for (int slot = 0; slot < problem.size_count; ++slot) problem.sizes[slot] = take();
  for (int slot = 0; slot < schema.option_count(); ++slot) problem.options[slot] = take();
  for (int slot = 0; slot < schema.scalar_count(); ++slot) {
    if (problem.is_constant(slot)) problem.constants[slot] = std::bit_cast<double>(take());
  }
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    const std::int64_t word = take();
    if (word == 0) continue;
    Layout& layout = problem.operands[slot];
    layout.dtype = byte(word, 3);
    layout.alignment = byte(word, 1);
    layout.alias = byte(word, 0) == 0xFF ? kNoSlot : byte(word, 0);
    problem.size_operand(slot);
    for (int dim = 0; dim < layout.rank; ++dim) layout.strides[dim] = take();
  }
  if (const auto length = static_cast<std::size_t>(byte(head, 0)); length != 0) {
    problem.use.assign({reinterpret_cast<const char*>(next), length});
  }
  return problem;
}

std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace hotplan::impl
