#include "core/layout_rule.hpp"

#include <fmt/format.h>

#include <limits>

#include "core/text.hpp"

namespace hotplan::impl {
namespace {

// In the order of LayoutRule::Kind.
constexpr std::array<std::string_view, 6> kKindNames{
    "1", "transposed", "shared", "shared_transposed", "order:", "strides:"};

std::optional<std::vector<std::int64_t>> parse_numbers(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (const std::string_view piece : split(text, ",")) {
    const auto number = to_number<std::int64_t>(piece);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

std::optional<LayoutRule> LayoutRule::parse(std::string_view text) {
  if (text == "dense") return LayoutRule();
  for (std::size_t index = 0; index < kKindNames.size(); ++index) {
    const std::string_view name = kKindNames[index];
    const auto kind = static_cast<Kind>(index);
    if (!name.ends_with(':')) {
      if (text == name) return LayoutRule(kind);
    } else if (text.starts_with(name)) {
      if (auto numbers = parse_numbers(text.substr(name.size()))) {
        return LayoutRule(kind, std::move(*numbers));
      }
    }
  }
  return std::nullopt;
}

std::vector<LayoutRule> LayoutRule::yielding(const Layout& layout) {
  std::vector<LayoutRule> rules{LayoutRule(), LayoutRule(Kind::transposed),
                                LayoutRule(Kind::shared), LayoutRule(Kind::shared_transposed)};
  if (const Dims order = innermost_first(layout); order.size() > 0) {
    rules.push_back(LayoutRule(Kind::order, {std::make_reverse_iterator(order.end()),
                                             std::make_reverse_iterator(order.begin())}));
  }
  if (layout.rank > 0) {
    int first = 0;
    while (first < layout.rank - 1 && layout.strides[first] == 0) ++first;
    rules.push_back(
        LayoutRule(Kind::strides, {layout.strides + first, layout.strides + layout.rank}));
  }
  std::erase_if(rules, [&](const LayoutRule& rule) {
    if (!rule.misfit(layout.rank).empty()) return true;
    Layout yielded = layout;
    rule.apply(yielded);
    return !normalize(yielded) || !same_elements(yielded, layout);
  });
  return rules;
}

std::string LayoutRule::misfit(int rank) const {
  if (kind_ == Kind::dense) return {};
  if (kind_ == Kind::strides) {
    if (std::ssize(numbers_) <= rank) return {};
    return fmt::format("gives {} strides for {} dimensions", numbers_.size(), rank);
  }
  if (kind_ != Kind::order) return rank >= 2 ? "" : "needs two dimensions or more";
  std::uint32_t seen = 0;
  for (const std::int64_t dim : numbers_) {
    if (dim < 0 || dim >= rank) return fmt::format("names dimension {} of {}", dim, rank);
    if ((seen & HOTPLAN_SLOT(dim)) != 0) return fmt::format("names dimension {} twice", dim);
    seen |= HOTPLAN_SLOT(dim);
  }
  return {};
}

Dims LayoutRule::outermost_first(int rank) const {
  Dims order;
  if (kind_ == Kind::order) {
    for (const std::int64_t dim : numbers_) order.push_back(static_cast<int>(dim));
    return order;
  }
  const bool shared = kind_ == Kind::shared || kind_ == Kind::shared_transposed;
  for (int dim = shared ? rank - 2 : 0; dim < rank; ++dim) order.push_back(dim);
  if (kind_ == Kind::transposed || kind_ == Kind::shared_transposed) {
    std::swap(order.end()[-1], order.end()[-2]);
  }
  return order;
}

void LayoutRule::apply(Layout& layout) const {
  std::fill_n(layout.strides, layout.rank, 0);
  if (kind_ == Kind::strides) {
    std::ranges::copy_backward(numbers_, layout.strides + layout.rank);
    return;
  }
  const Dims order = outermost_first(layout.rank);
  std::int64_t stride = 1;
  for (int at = order.size() - 1; at >= 0; --at) {
    layout.strides[order[at]] = stride;
    if (__builtin_mul_overflow(stride, layout.sizes[order[at]], &stride)) {
      stride = std::numeric_limits<std::int64_t>::max();
    }
  }
}

std::string LayoutRule::text() const {
  return fmt::format("{}{}", kKindNames[static_cast<std::size_t>(kind_)], fmt::join(numbers_, ","));
}

}  // namespace hotplan::impl
