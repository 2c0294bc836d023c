// Scalars in any state, and the ABI version that says which states a provider can take.
#pragma once

#include <hotplan/sdk/provider.hpp>

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>

namespace hotplan::sdk {

/// Throws Declined if T is an integer type and `value` is not one of its values.
template <class T>
  requires std::is_arithmetic_v<T>
T scalar_as(double value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    // The largest value of a 64-bit type is no double, but the one after it is.
    const bool in_range =
        value >= static_cast<double>(Limits::lowest()) && value < std::ldexp(1.0, Limits::digits);
    if (!in_range || value != std::trunc(value)) {
      throw Declined("a scalar is not a whole number from " + std::to_string(Limits::lowest()) +
                     " to " + std::to_string(Limits::max()));
    }
  }
  return static_cast<T>(value);
}

/// A plan's view of one scalar: the problem's constant if there is one, else each launch's value.
template <class T>
class Scalar {
 public:
  Scalar(const Problem& problem, std::uint32_t slot) : slot_(slot) {
    const hotplan_problem& raw = problem.raw();
    if (slot < raw.scalar_count && (raw.constant_slots & HOTPLAN_SLOT(slot)) != 0) {
      constant_ = scalar_as<T>(raw.constants[slot]);
    }
  }

  /// Empty for a runtime scalar.
  const std::optional<T>& constant() const { return constant_; }
  T value(const Launch& launch) const {
    return constant_ ? *constant_ : scalar_as<T>(launch.scalar(slot_));
  }

 private:
  std::uint32_t slot_;
  std::optional<T> constant_;
};

/// make_provider() states the version of these headers. A provider that bakes every scalar into its
/// plans states 1 instead, and is then offered only problems of constants.
constexpr hotplan_provider with_abi_version(hotplan_provider table, std::uint32_t version) {
  table.abi_version = version;
  return table;
}

}  // namespace hotplan::sdk
