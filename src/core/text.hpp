// Text helpers that ignore the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotplan::impl {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

/// Keeps empty pieces.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (;;) {
    const std::size_t end = text.find_first_of(separators);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

/// As "a, b, c".
inline std::string joined(const std::vector<std::string_view>& names) {
  std::string text;
  for (const std::string_view name : names) text.append(text.empty() ? "" : ", ").append(name);
  return text;
}

/// Empty unless all of the text is one number that fits.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

inline std::optional<bool> to_switch(std::string_view lower) {
  if (lower == "1" || lower == "on" || lower == "true") return true;
  if (lower == "0" || lower == "off" || lower == "false") return false;
  return std::nullopt;
}

inline constexpr std::size_t kMaxProviderName = 31;
inline constexpr std::size_t kMaxCandidateName = 95;

/// Whether the text may name a provider, a device kind or a candidate.
inline bool is_name(std::string_view text, std::size_t max_length) {
  return !text.empty() && text.size() <= max_length && std::ranges::all_of(text, [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_' ||
           letter == '-' || letter == '.';
  });
}

}  // namespace hotplan::impl
