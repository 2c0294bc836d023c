#pragma once

#include <hotplan/conformance.hpp>

#include <gtest/gtest.h>

#include <cstddef>
#include <string_view>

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

}  // namespace hotplan::test
