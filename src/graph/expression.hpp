#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hotplan::impl {

/// A sum of products of whole numbers and named sizes.
class Expression {
 public:
  struct Term {
    std::int64_t factor = 1;
    std::vector<int> sizes{};
  };

  /// `index_of` gives a size's index, or throws.
  Expression(std::string_view text, const std::function<int(std::string_view)>& index_of);

  /// Throws if it passes 2^56.
  std::int64_t at(std::span<const std::int64_t> sizes) const;
  const std::string& text() const { return text_; }
  const std::vector<Term>& terms() const { return terms_; }
  /// The index of the size that it is and nothing more, or -1.
  int bare_size() const;
  bool is_constant() const;
  /// Whether no size makes it smaller by growing.
  bool grows() const;
  void add_sizes_to(std::vector<int>& indices) const;

 private:
  std::string text_;
  std::vector<Term> terms_;
};

/// A letter or '_', and then digits too. Tensors and scalars may also have '.' and '/'.
bool is_identifier(std::string_view text, std::string_view more = {});

}  // namespace hotplan::impl
