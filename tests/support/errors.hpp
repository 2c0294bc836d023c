#pragma once

#include <hotplan/error.hpp>

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

namespace hotplan::test {

inline testing::AssertionResult fails_with(ErrorCode code, std::string_view words,
                                           const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() == code && message.find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "wanted " << to_string(code) << " with '" << words
                                       << "', got " << to_string(error.code()) << ": " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown; wanted '" << words << "'";
}

inline testing::AssertionResult is_rejected(std::string_view words,
                                            const std::function<void()>& body) {
  return fails_with(ErrorCode::invalid_argument, words, body);
}

}  // namespace hotplan::test
