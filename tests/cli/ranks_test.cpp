#include <array>

#include "shell.hpp"

namespace hotplan::testing {
namespace {

const std::string kTuneRows = " hotplan tune 'gemm m=1..60 n=16 k=16' -o p";
const std::string kTorchrun = " RANK=1 WORLD_SIZE=2 LOCAL_RANK=0";
const std::string kOpenMpi =
    " OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_RANK=1";
const std::string kPmi = " PMI_RANK=3 PMI_SIZE=4";
const std::string kSbatch = " SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_LOCALID=0";
const std::string kSrun = " SLURM_PROCID=4 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=5 SLURM_LOCALID=2";

class CliRanks : public Shell {
 protected:
  /// Rank, number of ranks and local rank.
  using Place = std::array<int, 3>;

  Place place_under(const std::string& variables, const std::string& options = "") const {
    const Json result = json_of(variables + kTuneRows + options);
    return {result.at("rank"), result.at("ranks"), result.at("local_rank")};
  }
};

TEST_F(CliRanks, ShareTheWorkAndMergeIntoOneFile) {
  const ShellResult ranks =
      sh("for r in 0 1 2 3; do RANK=$r WORLD_SIZE=4 LOCAL_RANK=$r" + kTuneRows +
         " --device cpu --json >$r.json || echo failed & done; wait");
  EXPECT_EQ(ranks.out, "") << ranks.err;
  int items = 0;
  for (const std::string rank : {"0", "1", "2", "3"}) {
    const Json total = sh("cat " + rank + ".json").json().at("total");
    EXPECT_GT(total.at("items"), 0);
    EXPECT_EQ(total.at("already_tuned"), 0);
    items += total.at("items").get<int>();
  }
  const Json whole = json_of(kTuneRows).at("total");
  EXPECT_EQ(whole.at("items"), items);
  EXPECT_EQ(whole.at("already_tuned"), items);
}

TEST_F(CliRanks, TheInnermostLauncherCounts) {
  EXPECT_EQ(place_under(kSrun), (Place{4, 5, 2}));
  EXPECT_EQ(place_under(kSrun + kPmi), (Place{3, 4, 2}));
  EXPECT_EQ(place_under(kSrun + kPmi + " MPI_LOCALRANKID=1"), (Place{3, 4, 1}));
  EXPECT_EQ(place_under(kSrun + kOpenMpi), (Place{2, 3, 1}));
  EXPECT_EQ(place_under(kSrun + kOpenMpi + kTorchrun), (Place{1, 2, 0}));
}

TEST_F(CliRanks, OneProcessTakesEverything) {
  EXPECT_EQ(place_under(kSbatch + " WORLD_SIZE=8"), (Place{0, 1, 0}));
  EXPECT_EQ(place_under("RANK=bad", " --no-split"), (Place{0, 1, 0}));
}

TEST_F(CliRanks, ARankWithNoShareSucceeds) {
  const ShellResult result = sh("RANK=999 WORLD_SIZE=1000" + kTuneRows + " --device cpu");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, ContainsRegex("^rank 999 of 1000 \\(torchrun\\).*0 of 0 items"));
}

TEST_F(CliRanks, NameABadVariable) {
  expect_refusal("RANK=2 WORLD_SIZE=2" + kTuneRows, 2,
                 "RANK is '2', not a whole number from 0 to 1");
  expect_refusal("RANK=0 WORLD_SIZE=0" + kTuneRows, 2, "WORLD_SIZE is '0'");
  expect_refusal("RANK=0" + kTuneRows, 2, "RANK is set, but WORLD_SIZE is not");
  expect_refusal("PMI_RANK=-1 PMI_SIZE=2" + kTuneRows, 2, "PMI_RANK is '-1'");
  expect_refusal(kSrun + " SLURM_LOCALID=" + kTuneRows, 2, "SLURM_LOCALID is ''");
  EXPECT_NE(sh("test -e p").exit_code, 0);
}

}  // namespace
}  // namespace hotplan::testing
