#include "shell.hpp"

namespace hotplan::testing {
namespace {

using Cli = Shell;

TEST_F(Cli, PrintsHelpAndVersion) {
  const ShellResult help = sh("hotplan --help");
  EXPECT_EQ(help.exit_code, 0);
  for (const char* name : {"run", "tune", "explain", "plans", "info", "check"})
    EXPECT_THAT(help.out, HasSubstr(name));
  EXPECT_THAT(sh("hotplan --version").out, ContainsRegex("^hotplan [0-9]+\\.[0-9]+"));
}

TEST_F(Cli, RefusesBadUsage) {
  expect_refusal("hotplan", 2, "name a command");
  expect_refusal("hotplan rnu", 2, "rnu");
  expect_refusal("hotplan run", 2, "workload");
  expect_refusal("hotplan info --jsno", 2, "--jsno");
  expect_refusal("hotplan info --provider missing.so", 2, "missing.so");
}

TEST_F(Cli, NamesADeviceThatIsNotThere) {
  expect_refusal("hotplan info --device cuda:99", 3, "cuda");
  expect_refusal("hotplan run --device cuda:99 --compare gemm m=1 n=1 k=1", 3, "cuda");
}

TEST_F(Cli, FailsWhenItsOutputIsLost) {
  expect_refusal("hotplan info >/dev/full", 3, "cannot write");
}

TEST_F(Cli, InfoListsTheCpuAndItsProvider) {
  const Json result = json_of("hotplan info");
  EXPECT_EQ(result.at("devices").size(), 1);
  EXPECT_EQ(result.at("providers").at(1).at("name"), "cpu");
  EXPECT_THAT(sh("hotplan info").out, ContainsRegex("\ncpu +cpu +gemm"));
}

TEST_F(Cli, OnlyInfoGoesOnWithoutANamedProvider) {
  write("broken.so", "not a library");
  const ShellResult info = sh("hotplan info --provider broken.so");
  EXPECT_EQ(info.exit_code, 0);
  EXPECT_THAT(info.out, ContainsRegex("skipped because.*broken\\.so"));
  expect_refusal("hotplan check --provider broken.so", 3, "cannot use the provider broken.so");
}

TEST_F(Cli, TheCaseOfADeviceDoesNotMatter) {
  EXPECT_EQ(sh("hotplan info --device AUTO").out, sh("hotplan info").out);
}

TEST_F(Cli, ExplainListsCandidatesAndRefusals) {
  const Json result = json_of("hotplan explain gemm dtype=f16 m=512 n=512 k=512");
  EXPECT_EQ(result.at("candidates").front().at("name"), "cpu/packed");
  EXPECT_EQ(result.at("candidates").back().at("grade"), "fallback");
  EXPECT_THAT(result.at("refusals").dump(), HasSubstr("it does not take a in f16"));
}

TEST_F(Cli, ExplainTakesTheLargestProblemOfAnEnvelope) {
  const ShellResult result = sh("hotplan explain --device cpu 'gemm m=1..300 n=256 k=256'");
  EXPECT_THAT(result.out, HasSubstr("m=300 "));
  EXPECT_THAT(result.out, ContainsRegex("cpu/cblas +preferred"));
}

TEST_F(Cli, ExplainShowsTimingsAndRemarks) {
  const std::string explain = "hotplan explain gemm m=3 n=5 k=7";
  const auto time_of_first = [&](const char* options) {
    return json_of(explain + options).at("candidates").at(0).at("us");
  };
  EXPECT_TRUE(time_of_first("").is_null());
  EXPECT_GT(time_of_first(" --tune"), 0);
  const Json tuned = json_of("hotplan tune gemm m=3 n=5 k=7 -o p");
  EXPECT_NEAR(time_of_first(" --plan-file p"), tuned.at("total").at("before_us"), 0.001);
  const ShellResult wrong = sh(explain + R"( --tune --device cpu --provider "$NULL")");
  EXPECT_EQ(wrong.exit_code, 1);
  EXPECT_THAT(wrong.out, ContainsRegex("null/bucket +preferred +bucket +wrong: "));
}

TEST_F(Cli, ExplainRefusesAMistypedLine) {
  expect_refusal("hotplan explain gemm m=4 n=4 k=4 activation=rleu", 2, "rleu");
}

TEST_F(Cli, CheckPassesTheProviderThatIsNamed) {
  const Json providers =
      json_of(R"(hotplan check cpu --op gemm --provider "$NULL")").at("providers");
  ASSERT_EQ(providers.size(), 1);
  EXPECT_GT(providers.at(0).at("passed"), 0);
  EXPECT_EQ(providers.at(0).at("failed"), 0);
}

TEST_F(Cli, CheckFailsAProviderThatWritesNothing) {
  const ShellResult result = sh(R"(hotplan check --device cpu --json --provider "$NULL" null)");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.json().at("failures").at(0).dump(), HasSubstr("null/"));
}

TEST_F(Cli, CheckRefusesFiltersThatMatchNothing) {
  expect_refusal("hotplan check --device cpu cpv", 2, "cpv");
  expect_refusal("hotplan check --device cpu --op gemn", 2, "gemn");
}

}  // namespace
}  // namespace hotplan::testing
