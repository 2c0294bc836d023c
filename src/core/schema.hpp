// What an op's problems consist of. Their text, keys and ABI form all derive from it.
#pragma once

#include <hotplan/tensor.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace hotplan::impl {

inline constexpr int kMaxOperands = 8;
inline constexpr int kMaxSizes = 24;
inline constexpr int kMaxOptions = 8;
inline constexpr int kMaxScalars = 4;
inline constexpr int kNoSlot = -1;

struct SizeSpec {
  static constexpr std::int64_t kRequired = -1;

  std::string_view name;
  std::int64_t default_value = kRequired;
  int default_like = kNoSlot;  ///< Another size, in place of a default value.
  bool roundable = true;       ///< If not, it is part of the family and no bucket changes it.
};

struct OperandSpec {
  std::string_view name;
  bool optional = false;
  bool output = false;
  std::uint32_t may_be = 0;  ///< The outputs that may be this very tensor, a bit for each slot.
  /// The type in a line that gives none: this one, else that operand's, else the line's `dtype`.
  DType default_dtype = DType::none;
  int dtype_like = kNoSlot;
  int updated_if = kNoSlot;   ///< An option that makes this input an output too.
  bool non_negative = false;  ///< Whether only such values make sense in it.
};

/// Defaults to 0.
struct OptionSpec {
  std::string_view name{};                     ///< Empty for one that the op's notation sets.
  std::span<const std::string_view> values{};  ///< Their names; empty for a plain number.
  /// It only permits something, so a provider that does not know it gets the problem without it.
  /// Such options come last.
  bool ignorable = false;
};

struct ScalarSpec {
  std::string_view name;
  double default_value;
};

inline constexpr std::array<std::string_view, 2> kSwitch{"0", "1"};

/// The option that CallOptions::tf32 sets, in the ops that have it.
inline constexpr std::string_view kTf32Option = "tf32";

struct Schema {
  std::int32_t id;
  std::string_view name;
  const char* profiler_range;
  std::span<const SizeSpec> sizes;
  int least_size_count;  ///< A problem may leave out the sizes after these.
  std::span<const OperandSpec> operands;
  int main_output;  ///< A call does nothing if this operand is empty.
  std::span<const OptionSpec> options;
  int tf32_option;
  std::span<const ScalarSpec> scalars;

  int operand_count() const { return static_cast<int>(operands.size()); }
  int option_count() const { return static_cast<int>(options.size()); }
  int scalar_count() const { return static_cast<int>(scalars.size()); }
};

template <class Spec>
int slot_named(std::span<const Spec> specs, std::string_view name) {
  const auto found = std::ranges::find(specs, name, &Spec::name);
  return found == specs.end() ? kNoSlot : static_cast<int>(found - specs.begin());
}

}  // namespace hotplan::impl
