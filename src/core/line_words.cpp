#include "core/line_words.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"

namespace hotplan::impl {

LineWords::LineWords(std::string_view line) : line_(line) {
  constexpr std::size_t kMaxBytes = 4096;
  if (line.size() > kMaxBytes) {
    fail(ErrorCode::syntax, "", "a problem line has at most {} bytes, not {}", kMaxBytes,
         line.size());
  }
  for (std::size_t at = 0; at < line.size(); ++at) {
    const auto byte = static_cast<unsigned char>(line[at]);
    if (byte > '~' || (byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n')) {
      fail(ErrorCode::syntax, "", "a problem line is plain ASCII, but byte {} is {:#04x}", at + 1,
           byte);
    }
  }
  text_ = lower_case(line);
  words_ = split(text_, " \t\r\n");
  std::erase(words_, std::string_view());
  if (words_.empty()) fail(ErrorCode::syntax, "", "the problem line is empty");
  op_ = words_.front();
}

void LineWords::read_pairs() {
  for (const std::string_view word : std::span(words_).subspan(1)) {
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos || equals == 0 || equals + 1 == word.size()) {
      fail(ErrorCode::syntax, op_, "'{}' is not key=value, which has no spaces in it", word);
    }
    const std::string_view key = word.substr(0, equals);
    if (value(key)) fail(ErrorCode::syntax, op_, "{} is given twice", key);
    pairs_.push_back({key, word.substr(equals + 1)});
  }
}

std::optional<std::string_view> LineWords::value(std::string_view key,
                                                 std::string_view suffix) const {
  for (const Pair& pair : pairs_) {
    if (pair.key.starts_with(key) && pair.key.substr(key.size()) == suffix) return pair.value;
  }
  return std::nullopt;
}

std::vector<std::string_view> LineWords::keys() const {
  std::vector<std::string_view> keys(pairs_.size());
  std::ranges::transform(pairs_, keys.begin(), &Pair::key);
  return keys;
}

}  // namespace hotplan::impl
