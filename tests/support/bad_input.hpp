#pragma once

#include <hotplan/context.hpp>

#include <gtest/gtest.h>

#include <string_view>
#include <vector>

#include "support/errors.hpp"

namespace hotplan::test {

/// A test spoils `args` and expects it to be refused. An op's fixture sets `valid` and `args`.
template <class Args, void (*Op)(Context&, const Args&, const CallOptions&)>
class BadInput : public testing::Test {
 public:
  /// Also checks that nothing was written, and makes `args` valid again.
  testing::AssertionResult refused(std::string_view words, const CallOptions& options = {}) {
    auto result = is_rejected(words, [&] { Op(context, args, options); });
    if (out != std::vector<float>(64, 7)) return testing::AssertionFailure() << "out was written";
    args = valid;
    return result;
  }

  Context context{{.device = "cpu"}};
  std::vector<float> in = std::vector<float>(64, 1);
  std::vector<float> out = std::vector<float>(64, 7);
  Args valid;
  Args args;
};

}  // namespace hotplan::test
