#include "graph/expression.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"

namespace hotplan::impl {
namespace {

constexpr std::size_t kMostLetters = 256;

std::string_view without_blanks(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

}  // namespace

bool is_identifier(std::string_view text, std::string_view more) {
  const auto starts = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  const auto goes_on = [&](char c) {
    return starts(c) || (c >= '0' && c <= '9') || more.find(c) != std::string_view::npos;
  };
  return !text.empty() && text.size() <= kMostLetters && starts(text.front()) &&
         std::ranges::all_of(text, goes_on);
}

Expression::Expression(std::string_view text, const std::function<int(std::string_view)>& index_of)
    : text_(without_blanks(text)) {
  if (text_.size() > kMostLetters)
    fail(ErrorCode::syntax, "", "an expression has at most {} bytes", kMostLetters);
  std::string_view rest = text_;
  do {
    Term& term = terms_.emplace_back();
    if (rest.starts_with('-')) term.factor = -1;
    if (rest.starts_with('-') || (rest.starts_with('+') && terms_.size() > 1))
      rest.remove_prefix(1);
    const std::string_view product = rest.substr(0, rest.find_first_of("+-"));
    rest.remove_prefix(product.size());
    for (const std::string_view piece : split(product, "*")) {
      const std::string_view word = without_blanks(piece);
      if (is_identifier(word)) {
        term.sizes.push_back(index_of(word));
      } else if (const auto number = to_number<std::int64_t>(word);
                 !number || __builtin_mul_overflow(term.factor, *number, &term.factor)) {
        fail(ErrorCode::syntax, "", "'{}' is not a sum of products of whole numbers and sizes",
             text_);
      }
    }
  } while (!rest.empty());
}

std::int64_t Expression::at(std::span<const std::int64_t> sizes) const {
  bool overflow = false;
  std::int64_t sum = 0;
  for (const Term& term : terms_) {
    std::int64_t product = term.factor;
    for (const int size : term.sizes)
      overflow |= __builtin_mul_overflow(product, sizes[size], &product);
    overflow |= __builtin_add_overflow(sum, product, &sum);
  }
  if (overflow || sum > kMaxSpan || sum < -kMaxSpan) reject("", "{} passes 2^{}", text_, kSpanBits);
  return sum;
}

int Expression::bare_size() const {
  const Term& first = terms_.front();
  return terms_.size() == 1 && first.factor == 1 && first.sizes.size() == 1 ? first.sizes.front()
                                                                            : -1;
}

bool Expression::is_constant() const {
  return std::ranges::all_of(terms_, [](const Term& term) { return term.sizes.empty(); });
}

bool Expression::grows() const {
  return std::ranges::all_of(
      terms_, [](const Term& term) { return term.sizes.empty() || term.factor >= 0; });
}

void Expression::add_sizes_to(std::vector<int>& indices) const {
  for (const Term& term : terms_) {
    for (const int size : term.sizes) {
      if (std::ranges::count(indices, size) == 0) indices.push_back(size);
    }
  }
}

}  // namespace hotplan::impl
