// Strides as a problem line gives them: a rule that yields them at any sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/layout.hpp"

namespace hotplan::impl {

class LayoutRule {
 public:
  /// Dense and row-major.
  LayoutRule() = default;

  static std::optional<LayoutRule> parse(std::string_view text);
  /// Every rule that yields this layout's strides, the simplest first.
  static std::vector<LayoutRule> yielding(const Layout& layout);

  /// Why the rule cannot apply to a tensor of this rank; empty if it can.
  std::string misfit(int rank) const;
  /// Sets the strides. One that would overflow is left too large for normalize() to pass.
  void apply(Layout& layout) const;
  bool dense() const { return kind_ == Kind::dense; }
  std::string text() const;

 private:
  enum class Kind : std::uint8_t { dense, transposed, shared, shared_transposed, order, strides };

  explicit LayoutRule(Kind kind, std::vector<std::int64_t> numbers = {})
      : kind_(kind), numbers_(std::move(numbers)) {}
  Dims outermost_first(int rank) const;

  Kind kind_ = Kind::dense;
  std::vector<std::int64_t> numbers_;
};

}  // namespace hotplan::impl
