#pragma once

#include <locale>
#include <string>

namespace hotplan::test {

/// While it lives, the global locale writes 1234.5 as 1.234,5.
class ContinentalLocale {
 public:
  ContinentalLocale() = default;
  ContinentalLocale(const ContinentalLocale&) = delete;
  ContinentalLocale& operator=(const ContinentalLocale&) = delete;
  ~ContinentalLocale() { std::locale::global(before_); }

 private:
  struct Punctuation : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };

  std::locale before_ = std::locale::global({std::locale::classic(), new Punctuation});
};

}  // namespace hotplan::test
