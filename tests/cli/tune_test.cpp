#include <unistd.h>

#include <algorithm>

#include "shell.hpp"

namespace hotplan::testing {
namespace {

using CliTune = Shell;

const std::string kTune = "hotplan tune 'gemm m=1..40 n=16 k=16' gemm m=3 n=5 k=7 -o p";
/// Far more than can be tuned before a signal arrives. Starts it, and waits until it has begun.
const std::string kStartLongTuning =
    "seq 100 -1 1 | sed 's/.*/gemm m=1..2000 n=64 k=64 tag=&/' >w.txt; "
    "hotplan tune w.txt -o p --device cpu & until [ -e p ]; do sleep 0.01; done; ";

TEST_F(CliTune, PrintsARowForEachLineAndABarBesideIt) {
  const ShellResult result = sh(kTune + " --device cpu");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, ContainsRegex("items +changed +before +after +gain %.*m=1\\.\\.40.*"
                                        "\n +1 +[01] .* m=3 .*all lines"));
  EXPECT_THAT(result.err, ContainsRegex("^\\[#*\\.+\\] 1/"));
}

TEST_F(CliTune, ALineWithMoreBucketsThanTheBudgetIsTunedInPartBesideTheOthers) {
  const Json result = json_of(
      "hotplan tune 'batch_norm batch=1..2 channels=3..512 spatial=4' 'gemm m=3 n=5 k=7' -o p");
  EXPECT_EQ(result.at("total").at("items"), 256 + 1);
}

TEST_F(CliTune, ARerunTimesNothingAndLeavesTheFileAsItIs) {
  const Json first = json_of(kTune);
  EXPECT_GT(first.at("trials"), 0);
  EXPECT_EQ(first.at("total").at("already_tuned"), 0);
  const Json second = json_of("cp p before && " + kTune);
  EXPECT_EQ(second.at("trials"), 0);
  EXPECT_EQ(second.at("total").at("already_tuned"), first.at("total").at("items"));
  EXPECT_EQ(second.at("total").at("changed"), first.at("total").at("changed"));
  EXPECT_EQ(sh("cmp p before").exit_code, 0);
}

TEST_F(CliTune, ARecordedProgramRestartsWithNoQueryAndNoTrial) {
  const std::string program =
      "hotplan run 'gemm m=1..900 n=16 k=16' 'attention heads=2 s_q=1 s_kv=1..300 d_qk=16' "
      "gemm m=3 n=5 k=7 --calls 300 --no-check";
  json_of("HOTPLAN_RECORD=trace.txt " + program);
  const ShellResult tuned = sh("hotplan tune trace.txt -o p --device cpu");
  EXPECT_EQ(tuned.exit_code, 0);
  EXPECT_THAT(tuned.out, HasSubstr("lines that gained most"));
  EXPECT_LT(std::ranges::count(tuned.out, '\n'), 60);
  for (const std::string& restart :
       {program + " --plan-file p", "HOTPLAN_PLAN_FILE=p " + program + " --tuning exhaustive"}) {
    const Json result = json_of(restart);
    for (const Json& line : result.at("lines")) {
      const Json& counts = line.at("runs").at(0).at("cache");
      EXPECT_EQ(counts.at("queries"), 0) << restart << line.at("line");
      EXPECT_EQ(counts.at("trials"), 0) << restart << line.at("line");
      EXPECT_GT(counts.at("restored"), 0) << restart << line.at("line");
    }
  }
}

TEST_F(CliTune, OptionsLimitTheCandidatesAndTheScratch) {
  EXPECT_EQ(json_of(kTune + " --candidates 1").at("trials"), 0);
  const ShellResult result =
      sh("hotplan tune gemm m=600 n=600 k=600 -o q --scratch 1 --device cpu");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, HasSubstr("not tuned: its operands take"));
}

TEST_F(CliTune, ReportsAWrongCandidateAndSavesARightOne) {
  write("w.txt", "\ngemm m=4 n=4 k=4\n");
  const ShellResult result = sh(R"(hotplan tune w.txt -o p --device cpu --provider "$NULL")");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, ContainsRegex("w.txt:2: gemm .*null/bucket: wrong"));
  EXPECT_EQ(json_of("hotplan plans p --from null").at("entries").size(), 0);
  EXPECT_GT(json_of("hotplan plans p --from cpu").at("entries").size(), 0);
}

TEST_F(CliTune, ASignalKeepsWhatIsFinished) {
  for (const auto& [signal, exit_code] : {std::pair("INT", 130), std::pair("TERM", 143)}) {
    const ShellResult result =
        sh("rm -f p; " + kStartLongTuning + "kill -" + signal + " $!; wait $!");
    EXPECT_EQ(result.exit_code, exit_code);
    const std::size_t saved = json_of("hotplan plans p").at("entries").size();
    EXPECT_GT(saved, 0);
    EXPECT_THAT(result.out,
                ContainsRegex("gain %.*\n" + std::to_string(saved) + " of .*command resumes"));
  }
}

TEST_F(CliTune, ASecondCtrlCDoesNotWaitForTheSave) {
  // While this shell holds the file's lock, the save cannot end.
  const ShellResult result =
      sh(kStartLongTuning +
         "exec 9<p.lock; flock 9; job=$!; "
         "(while kill -INT $job; do sleep 0.1; done) 9<&- 2>/dev/null & wait $job");
  EXPECT_EQ(result.exit_code, 130);
  EXPECT_EQ(result.out, "");
  EXPECT_EQ(json_of("hotplan plans p").at("damaged"), 0);
}

TEST_F(CliTune, SaysThatItWaitsForTheLockAndCanBeStoppedThere) {
  const ShellResult result =
      sh("exec 9>p.lock; flock 9; timeout -s KILL 60 " + kTune +
         " --device cpu 2>err 9>&- & "
         "while kill -0 $! && ! grep -q waiting err; do sleep 0.05; done; kill $!; wait $!");
  EXPECT_EQ(result.exit_code, 143);
  EXPECT_THAT(sh("cat err").out, ContainsRegex("waiting for .* p.lock\n.*stopped before tuning"));
}

TEST_F(CliTune, WorkThatCannotGetTheLockWhenStoppedIsMergedByTheNextRun) {
  const ShellResult result =
      sh(kStartLongTuning +
         "job=$!; exec 9<p.lock; flock 9; kill $job; "
         "timeout 60 tail -s 0.05 --pid=$job -f /dev/null 9<&- || kill -KILL $job; wait $job");
  EXPECT_EQ(result.exit_code, 143);
  EXPECT_THAT(result.out, HasSubstr("The plans are in p.pending."));
  const std::size_t kept = json_of("hotplan plans p.pending").at("entries").size();
  EXPECT_GT(kept, 0);
  json_of("hotplan tune gemm m=3 n=5 k=7 -o p");
  EXPECT_GT(json_of("hotplan plans p").at("entries").size(), kept);
  EXPECT_EQ(sh("test -e p.pending").exit_code, 1);
}

TEST_F(CliTune, RefusesABadFileBeforeAnyWork) {
  write("p", "my notes\n");
  expect_refusal(kTune, 2, "not a plan file");
  EXPECT_EQ(sh("cat p").out, "my notes\n");
  expect_refusal("mkdir folder; hotplan tune gemm m=1 n=1 k=1 -o folder", 2, "not a regular file");
  expect_refusal("hotplan tune gemm m=1 n=1 k=1 -o missing/p", 3, "No such file");
  expect_refusal("hotplan tune gemm m=1 n=1 k=1 -o ''", 2, "--output");
  expect_refusal("hotplan tune gemm m=1 n=1 k=1", 2, "--output");
  expect_refusal(kTune + " --candidates 0", 2, "--candidates");
}

TEST_F(CliTune, RefusesAFileThatItCouldNotReplace) {
  if (geteuid() == 0) GTEST_SKIP() << "root may write anywhere";
  json_of(kTune);
  expect_refusal("chmod a-w p; " + kTune, 3, "Permission denied");
  expect_refusal("chmod u+w p; chmod a-w .; trap 'chmod u+w .' EXIT; " + kTune, 3,
                 "Permission denied");
}

TEST_F(CliTune, IgnoresThePlanFileOfTheEnvironment) {
  write("other", "not a plan file");
  EXPECT_GT(json_of("HOTPLAN_PLAN_FILE=other " + kTune).at("trials"), 0);
}

}  // namespace
}  // namespace hotplan::testing
