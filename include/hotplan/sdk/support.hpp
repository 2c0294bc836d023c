// Lists of what a provider or an algorithm takes.
#pragma once

#include <hotplan/provider.h>
#include <hotplan/sdk/problem.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>

namespace hotplan::sdk {

/// A hotplan_op_support that takes nothing of an op but what is listed. Each method returns a copy.
struct Support : hotplan_op_support {
  using List = std::initializer_list<int>;

  constexpr explicit Support(std::int32_t of_op) : hotplan_op_support{} {
    struct_size = HOTPLAN_STRUCT_SIZE(hotplan_op_support, option_values);
    op = of_op;
  }

  /// In these types, and no longer in any that were listed before.
  constexpr Support operands(List slots, List types) const {
    Support more = *this;
    for (const int slot : slots) {
      more.operand_slots |= HOTPLAN_SLOT(slot);
      more.operand_types[slot] = 0;
      for (const int type : types) more.operand_types[slot] |= HOTPLAN_TYPE(type);
    }
    return more;
  }

  /// At these values, and at its default. A switch has only the value 1.
  constexpr Support option(int slot, List values = {1}) const {
    Support more = *this;
    more.option_slots |= HOTPLAN_SLOT(slot);
    more.option_values[slot] = HOTPLAN_VALUE(0);
    for (const int value : values) more.option_values[slot] |= HOTPLAN_VALUE(value);
    return more;
  }

  /// Options that are plain numbers, at any value.
  constexpr Support numbers(List slots) const {
    Support more = *this;
    for (const int slot : slots) {
      more.option_slots |= HOTPLAN_SLOT(slot);
      more.option_values[slot] = HOTPLAN_ANY_NUMBER;
    }
    return more;
  }

  constexpr Support scalars(List slots) const {
    Support more = *this;
    for (const int slot : slots) more.scalar_slots |= HOTPLAN_SLOT(slot);
    return more;
  }

  /// The slot of the first operand whose type is not listed.
  std::optional<int> unlisted_operand(const Problem& problem) const {
    for (std::uint32_t slot = 0; slot < problem.raw().operand_count; ++slot) {
      if (problem.has(slot) &&
          (operand_types[slot] & HOTPLAN_TYPE(problem.operand(slot).dtype)) == 0) {
        return static_cast<int>(slot);
      }
    }
    return std::nullopt;
  }

  /// The slot of the first option whose value is not listed.
  std::optional<int> unlisted_option(const Problem& problem) const {
    for (std::uint32_t slot = 0; slot < problem.raw().option_count; ++slot) {
      const std::int64_t value = problem.option(slot);
      if (value == 0 || option_values[slot] == HOTPLAN_ANY_NUMBER) continue;
      if (value >= HOTPLAN_MAX_OPTION_VALUES || (option_values[slot] & HOTPLAN_VALUE(value)) == 0) {
        return static_cast<int>(slot);
      }
    }
    return std::nullopt;
  }

  /// But for its scalars, which only hotplan can tell from their defaults.
  bool takes(const Problem& problem) const {
    return problem.op() == op && !unlisted_operand(problem) && !unlisted_option(problem);
  }
};

}  // namespace hotplan::sdk
