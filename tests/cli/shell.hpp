#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace hotplan::testing {

using Json = nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

struct ShellResult {
  int exit_code = -1;
  std::string out;
  std::string err;

  Json json() const { return Json::parse(out); }
};

/// Runs commands in an empty folder, with hotplan on the PATH. $NULL is a provider that writes no
/// results, and $WORKLOADS the folder of the shipped workloads.
class Shell : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  void write(const std::string& name, std::string_view bytes) const;
  ShellResult sh(const std::string& command) const;
  /// Adds --device cpu and --json, and expects success.
  Json json_of(const std::string& command) const;
  /// Expects this exit code, this message and nothing on standard output.
  void expect_refusal(const std::string& command, int exit_code, const std::string& message) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace hotplan::testing
