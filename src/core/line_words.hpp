// The key=value words of a problem line.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotplan::impl {

class LineWords {
 public:
  explicit LineWords(std::string_view line);
  LineWords(const LineWords&) = delete;
  LineWords& operator=(const LineWords&) = delete;
  ~LineWords() = default;

  std::string_view op() const { return op_; }
  /// Splits the words after the op. Left until the op is known to be one, for the better message.
  void read_pairs();
  std::optional<std::string_view> value(std::string_view key, std::string_view suffix = {}) const;
  std::vector<std::string_view> keys() const;
  /// A value in the case that the line has it.
  std::string_view as_written(std::string_view value) const {
    return line_.substr(value.data() - text_.data(), value.size());
  }

 private:
  struct Pair {
    std::string_view key;
    std::string_view value;
  };

  std::string_view line_;
  std::string text_;  // in lower case
  std::string_view op_;
  std::vector<std::string_view> words_;
  std::vector<Pair> pairs_;
};

}  // namespace hotplan::impl
