#include "fuzz/target.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <clocale>
#include <cstdlib>
#include <stdexcept>

namespace hotplan::fuzz {
namespace {

bool is_utf8(const char* text) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  const bool valid = std::mbstowcs(nullptr, text, 0) != static_cast<std::size_t>(-1);
  uselocale(before);
  return valid;
}

}  // namespace

void require(bool holds, std::string_view property, std::string_view detail) {
  if (!holds)
    throw std::logic_error("not so: " + std::string(property).append("\n").append(detail));
}

void require_refusal(const Error& error, std::initializer_list<ErrorCode> codes) {
  const std::string_view message = error.what();
  require(std::ranges::count(codes, error.code()) != 0, "a refusal has a fitting code", message);
  const auto is_control = [](unsigned char letter) {
    return letter != '\n' && std::iscntrl(letter) != 0;
  };
  require(!message.empty() && is_utf8(error.what()) && std::ranges::none_of(message, is_control),
          "a message is printable UTF-8", message);
}

Context fresh_context() { return Context({.device = "cpu", .prepare_budget = 8}); }

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_small(std::string_view text, const std::vector<GraphSize>& sizes) {
  double product = 1;
  while (!text.empty()) {
    const std::string word(text.begin(), std::ranges::find_if_not(text, is_word_letter));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    const auto named = std::ranges::find(sizes, word, &GraphSize::name);
    double value = named == sizes.end() ? 1 : static_cast<double>(named->most);
    std::from_chars(word.data(), word.data() + word.size(), value, std::chars_format::fixed);
    product *= std::max(value, 1.0);
  }
  return product <= 1 << 15;
}

}  // namespace hotplan::fuzz
