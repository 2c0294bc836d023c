#include "shell.hpp"

namespace hotplan::testing {
namespace {

/// The file p has four tuned entries, two of them foreign, and two that are not tuned.
class CliPlans : public Shell {
 protected:
  void SetUp() override {
    Shell::SetUp();
    json_of("OMP_NUM_THREADS=1 hotplan tune gemm m=3..4 n=5 k=7 -o p");
    json_of("OMP_NUM_THREADS=1 hotplan tune gemm m=7..8 n=600 k=600 --scratch 1 -o p");
    json_of("OMP_NUM_THREADS=3 hotplan tune gemm m=3..4 n=5 k=7 -o p");
  }

  Json plans(const std::string& options = "") const {
    return json_of("OMP_NUM_THREADS=1 hotplan plans p " + options);
  }
  std::size_t count(const std::string& options = "") const {
    return plans(options).at("entries").size();
  }
};

TEST_F(CliPlans, ListsEntriesAndTheirOrigins) {
  const ShellResult result = sh("hotplan plans p");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out,
              ContainsRegex("^p: 6 entries, 0 damaged\n.*1 thread.*3 threads.* yes .*m=3 "));
}

TEST_F(Shell, AnEscapeCharacterInAFilesNameIsNeverPrintedRaw) {
  write("work\x1b", "gemm m=2 n=2 k=2\n");
  write("bad\x1b", "gemm m=\n");
  for (const std::string command :
       {"hotplan tune 'work\x1b' -o 'p\x1b' --device cpu", "hotplan plans 'p\x1b'",
        "HOTPLAN_LOG=info hotplan explain gemm m=2 n=2 k=2 --device cpu --plan-file 'p\x1b'",
        "hotplan run 'bad\x1b'", "hotplan plans 'absent\x1b'"}) {
    const ShellResult result = sh(command);
    EXPECT_THAT(result.out + result.err, HasSubstr("\\x1b")) << command;
    EXPECT_EQ((result.out + result.err).find('\x1b'), std::string::npos) << command;
  }
}

TEST_F(CliPlans, FiltersNarrowOneAnother) {
  EXPECT_THAT(plans("--foreign").at("entries").dump(), HasSubstr("3 threads"));
  EXPECT_EQ(count("--foreign"), 2);
  EXPECT_EQ(count("--untuned"), 2);
  EXPECT_EQ(count("--from cpu"), 6);
  EXPECT_EQ(count("--from cudnn"), 0);
  EXPECT_EQ(count("--match m=3"), 2);
  EXPECT_EQ(count("--match m=3 --foreign"), 1);
  EXPECT_EQ(count("--match m=3 --untuned"), 0);
}

TEST_F(CliPlans, PrunesWhatItsDryRunShows) {
  EXPECT_THAT(sh("hotplan plans p --prune --untuned --dry-run").out,
              ContainsRegex("m=7.*Would remove 2 "));
  EXPECT_EQ(count(), 6);
  EXPECT_EQ(plans("--prune --untuned").at("removed"), 2);
  EXPECT_EQ(plans("--prune --foreign").at("removed"), 2);
  EXPECT_EQ(count(), 2);
}

TEST_F(CliPlans, ABarePruneRemovesOnlyTheDamaged) {
  ASSERT_EQ(sh("LC_ALL=C sed -i 's/m=7 /m=9 /' p").exit_code, 0);
  EXPECT_EQ(plans().at("damaged"), 1);
  EXPECT_EQ(plans("--prune").at("removed"), 0);
  EXPECT_EQ(plans().at("damaged"), 0);
  EXPECT_EQ(count(), 5);
}

TEST_F(CliPlans, PrunesNothingWithoutANamedProvider) {
  write("broken.so", "not a library");
  expect_refusal("hotplan plans p --prune --foreign --provider broken.so", 3,
                 "cannot use the provider broken.so");
  EXPECT_EQ(count(), 6);
  EXPECT_EQ(count("--foreign --provider \"$NULL\""), 2);
}

TEST_F(CliPlans, RefusesBadInput) {
  write("notes", "my notes\n");
  expect_refusal("hotplan plans missing", 2, "no such file");
  expect_refusal("hotplan plans notes --prune", 2, "not a plan file");
  EXPECT_EQ(sh("cat notes").out, "my notes\n");
  expect_refusal("hotplan plans p --prune --match ''", 2, "--match");
  expect_refusal("hotplan plans p --dry-run", 2, "--prune");
  expect_refusal("hotplan run gemm m=1 n=1 k=1 --plan-file missing", 2, "missing");
  expect_refusal("hotplan explain gemm m=1 n=1 k=1 --plan-file notes", 2, "not a plan file");
}

}  // namespace
}  // namespace hotplan::testing
