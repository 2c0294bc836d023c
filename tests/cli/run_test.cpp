#include <sys/resource.h>

#include "shell.hpp"

namespace hotplan::testing {
namespace {

using CliRun = Shell;

const std::string kSweep = "hotplan run 'gemm m=1..2000 n=8 k=8' --calls 300";

Json first_run(const Json& result) { return result.at("lines").at(0).at("runs").at(0); }

TEST_F(CliRun, PrintsATableAndKeepsProgressOffIt) {
  const ShellResult result = sh(kSweep + " --device cpu");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, ContainsRegex("first +p50 +p99 +max .* ok\n$"));
  EXPECT_THAT(result.err, HasSubstr("[1/1]"));
}

TEST_F(CliRun, CountsOnlyTheTimedCalls) {
  const Json run = first_run(json_of("hotplan run gemm m=5 n=7 k=3 --calls 010"));
  EXPECT_EQ(run.at("cache").at("misses"), 1);
  EXPECT_EQ(run.at("cache").at("hits"), 9);
  EXPECT_EQ(run.at("check").at("compared"), 35);
  EXPECT_LE(run.at("host_us").at("p50"), run.at("host_us").at("max"));
}

TEST_F(CliRun, PreparedLinesBuildNothing) {
  const Json run = first_run(json_of(kSweep + " --prepare"));
  EXPECT_EQ(run.at("cache").at("builds"), 0);
  EXPECT_EQ(run.at("cache").at("queries"), 0);
  EXPECT_TRUE(run.at("prepare_ms").is_number());
}

#ifndef __SANITIZE_ADDRESS__  // It holds on to freed memory.
TEST_F(CliRun, ALineTakesLittleMemory) {
  // Of the largest child so far, so the short run goes first.
  const auto peak_kib = [&](const std::string& lines, const std::string& flags) {
    EXPECT_EQ(sh("yes 'gemm m=1 n=1 k=1' | head -" + lines +
                 " | hotplan run - --device cpu --calls 2 --no-check " + flags + " >out")
                  .exit_code,
              0);
    rusage usage{};
    EXPECT_EQ(getrusage(RUSAGE_CHILDREN, &usage), 0);
    return usage.ru_maxrss;
  };
  const long few = peak_kib("1", "");
  EXPECT_LT(peak_kib("2000", "--json") - few, 2 * 2000);
  EXPECT_LT(peak_kib("2000", "") - few, 2 * 2000);
}
#endif

TEST_F(CliRun, TheSeedPicksTheWork) {
  const auto check = [&](const char* seed) {
    return first_run(json_of(kSweep + " --seed " + seed)).at("check");
  };
  EXPECT_EQ(check("1"), check("1"));
  EXPECT_NE(check("1"), check("2"));
}

TEST_F(CliRun, CompareRunsEveryStrategyOnTheSameCalls) {
  const Json line = json_of("echo 'gemm m=1..2000 n=8 k=8' | hotplan run - --calls 300 --compare")
                        .at("lines")
                        .at(0);
  const Json& runs = line.at("runs");
  ASSERT_EQ(runs.size(), 3);
  EXPECT_EQ(runs.at(1).at("strategy"), "plan-per-shape");
  EXPECT_LT(runs.at(0).at("cache").at("builds"), 100);
  EXPECT_GT(runs.at(1).at("cache").at("builds"), 250);
  EXPECT_GT(runs.at(1).at("cache").at("hits"), 0);
  EXPECT_EQ(runs.at(1).at("cache").at("covered"), 0);
  EXPECT_EQ(runs.at(2).at("cache").at("builds"), 300);
  EXPECT_EQ(runs.at(2).at("check").at("compared"), runs.at(0).at("check").at("compared"));
}

TEST_F(CliRun, OnlyTheHotplanStrategyFollowsAPlanFile) {
  json_of("hotplan tune gemm m=3 n=5 k=7 -o p");
  const std::string compare = "hotplan run gemm m=3 n=5 k=7 --calls 2 --compare";
  for (const std::string& command :
       {compare + " --plan-file p", "HOTPLAN_PLAN_FILE=p " + compare}) {
    const Json runs = json_of(command).at("lines").at(0).at("runs");
    EXPECT_EQ(runs.at(0).at("cache").at("queries"), 0);
    EXPECT_EQ(runs.at(1).at("cache").at("queries"), 1);
    EXPECT_EQ(runs.at(2).at("cache").at("queries"), 2);
  }
  write("notes", "not a plan file");
  json_of("HOTPLAN_PLAN_FILE=notes " + kSweep + " --strategy plan-per-shape");
}

TEST_F(CliRun, CountsTheTrialsOfTuning) {
  const auto trials = [&](const std::string& options) {
    const Json run = first_run(json_of("hotplan run gemm m=3 n=5 k=7 --prepare " + options));
    return run.at("cache_with_prepare").at("trials");
  };
  EXPECT_EQ(trials("--tuning off"), 0);
  EXPECT_GT(trials("--tuning incremental"), 0);
  EXPECT_GT(trials("--tuning exhaustive --compare"), 0);
  EXPECT_EQ(trials("--tuning exhaustive --candidates 1"), 0);
}

TEST_F(CliRun, NoCheckClaimsNoVerdict) {
  const ShellResult result = sh(kSweep + R"( --device cpu --no-check --provider "$NULL")");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, HasSubstr("trials\n"));
}

TEST_F(CliRun, TheEnvironmentTurnsTheCacheOff) {
  const Json run = first_run(json_of("HOTPLAN_DISABLE_PLAN_CACHE=ON " + kSweep));
  EXPECT_EQ(run.at("cache").at("misses"), 300);
}

TEST_F(CliRun, AWrongResultExitsWithItsPlace) {
  write("w.txt", "# one\ngemm m=4 n=4 k=4\n");
  for (const std::string mode : {"", " --compare"}) {
    const ShellResult result = sh(R"(hotplan run --device cpu --provider "$NULL" w.txt)" + mode);
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.out, HasSubstr("WRONG"));
    EXPECT_THAT(result.err, HasSubstr("w.txt:2: wrong result"));
  }
}

TEST_F(CliRun, ALineThatCannotRunExitsWithItsPlace) {
  write("w.txt", "\n\ngemm dtype=bf16 m=4 n=4 k=4 use=cpu/cblas\n");
  expect_refusal("hotplan run --device cpu w.txt", 3, "w.txt:3: ");
  expect_refusal("hotplan run --device cpu w.txt --compare", 3, "w.txt:3: ");
}

TEST_F(CliRun, RefusesBadOptions) {
  for (const std::string calls : {"0", "-1", "1e3", "99999999999999999999"}) {
    expect_refusal("hotplan run gemm m=1 n=1 k=1 --calls=" + calls, 2, "--calls");
  }
  expect_refusal(kSweep + " --strategy plan-every-call --prepare", 2, "--prepare");
  expect_refusal(kSweep + " --strategy plan-per-shape --tuning exhaustive", 2, "--tuning");
  expect_refusal(kSweep + " --tuning fast", 2, "fast");
  expect_refusal(kSweep + " --candidates 2", 2, "needs --tuning");
}

TEST_F(CliRun, TheShippedWorkloadsAreValid) {
  EXPECT_EQ(json_of(R"(hotplan run "$WORKLOADS/gpt2.txt" --calls 2)").at("lines").size(), 8);
  // Too big to run here. The device is looked for only once every line has parsed.
  expect_refusal(R"(hotplan run "$WORKLOADS/llama3-8b.txt" --device cuda:99)", 3, "cuda");
}

}  // namespace
}  // namespace hotplan::testing
