#pragma once

#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace hotplan::test {

/// Runs the line on each of the provider's candidates. A wrong result fails the test.
inline std::size_t count_passes(Context& context, std::string_view provider,
                                std::string_view line) {
  std::size_t passed = 0;
  check_conformance(context, provider, line, [&](const ConformanceResult& result) {
    EXPECT_NE(result.outcome, Outcome::failed)
        << result.candidate << ": " << result.line << ": " << result.detail;
    passed += result.outcome == Outcome::passed ? 1 : 0;
  });
  return passed;
}

/// Runs the lines as direct calls, and checks them on the way back. Each then meets the plans that
/// the others have left, and is wrong if one of those covers more than it solves.
inline void check_on_warmed_context(Context& context, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) Sample(context, Envelope(line)).run(context);
  for (const std::string& line : lines | std::views::reverse) {
    EXPECT_EQ(Sample(context, Envelope(line)).check(context).failure, "") << line;
  }
}

}  // namespace hotplan::test
