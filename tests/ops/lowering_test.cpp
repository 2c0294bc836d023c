#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "support/errors.hpp"

namespace hotplan::test {
namespace {

constexpr const char* kNeedsACopy = "contract spec=akb,nk->bna extent=24";

class Lowering : public testing::Test {
 protected:
  CandidateInfo candidate(const std::string& line, std::string_view name) const {
    const std::vector<CandidateInfo> all = context.explain(Problem(line));
    const auto found = std::ranges::find(all, name, &CandidateInfo::name);
    return found == all.end() ? CandidateInfo{.refusal = "not listed"} : *found;
  }

  Context context{{.device = "cpu"}};
};

TEST_F(Lowering, OneGemmServesWhereIndicesFoldOrOneBecomesItsBatch) {
  for (const std::string spec :
       {"mnhk,uvhk->mnuv", "dca,bd->cba", "ce,deba->dcba", "bmk,bkn->nbm"}) {
    const std::string line = "contract extent=12 spec=" + spec;
    EXPECT_EQ(candidate(line, "gemm").refusal, "") << spec;
    EXPECT_EQ(context.prepare(line, {.use = "lowering/gemm"}).workspace_size(), 0) << spec;
  }
  EXPECT_NE(candidate(kNeedsACopy, "gemm").refusal, "");
  EXPECT_EQ(candidate(kNeedsACopy, "copy_a").refusal, "");
}

TEST_F(Lowering, TheCostModelRanksLoweringsAndDirectKernelsTogether) {
  std::vector<CandidateInfo> all =
      context.explain(Problem("contract spec=fbea,cedf->dcba extent=40"));
  std::erase_if(all, [](const CandidateInfo& one) { return one.estimate == 0; });
  EXPECT_TRUE(std::ranges::is_sorted(all, {}, &CandidateInfo::estimate));
  EXPECT_EQ(all.front().provider, "lowering");
  EXPECT_EQ(context.explain(Problem("contract spec=ij,ij->ij extent=500")).front().provider, "cpu");
}

TEST_F(Lowering, AWorkspaceLimitIsObeyed) {
  const std::size_t needed =
      context.prepare(kNeedsACopy, {.use = "lowering/copy_a"}).workspace_size();
  EXPECT_GE(needed, 24 * 24 * 24 * sizeof(float));
  EXPECT_EQ(context.prepare(kNeedsACopy, {.use = "lowering/copy_a", .workspace_limit = needed})
                .workspace_size(),
            needed);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "the limit leaves", [&] {
    context.prepare(kNeedsACopy, {.use = "lowering/copy_a", .workspace_limit = needed - 1});
  }));
  // The gemm of 16-bit types takes workspace of its own, out of what the copies leave.
  for (const std::size_t limit : {0, 40000, 70000, 200000}) {
    const Envelope envelope(std::string(kNeedsACopy) + " dtype=bf16");
    EXPECT_LE(context.prepare(envelope, {.workspace_limit = limit}).workspace_size(), limit);
    std::vector<std::byte> memory(limit);
    EXPECT_EQ(
        Sample(context, envelope).check(context, {.workspace = {memory.data(), limit}}).failure,
        "");
  }
}

TEST_F(Lowering, APreparedEnvelopeServesEveryExtentInItsWorkspace) {
  const Envelope envelope(
      "contract spec=akb,nk->bna extent=8 extent_a=1..70 extent_k=5..9 use=lowering");
  const Prepared prepared = context.prepare(envelope);
  const std::uint64_t queries = context.stats().queries;
  std::vector<std::byte> memory(prepared.workspace_size());
  Sample sample(context, envelope);
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    sample.select(envelope.draw(seed));
    EXPECT_EQ(sample.check(context, {.workspace = {memory.data(), memory.size()}}).failure, "");
  }
  EXPECT_GT(context.stats().covered, 0);
  EXPECT_EQ(context.stats().queries, queries);
}

TEST_F(Lowering, ABucketServesMembersWhoseMergedIndicesAreAlignedOtherwise) {
  const Envelope envelope("contract spec=acbd,cdef->abef extent=3 extent_e=65..72");
  const CallOptions options{.use = "lowering/copy_a"};
  const Prepared prepared = context.prepare(envelope, options);
  Sample sample(context, envelope);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    sample.select(envelope.draw(seed));
    EXPECT_EQ(sample.check(context, options).failure, "") << envelope.draw(seed).line();
  }
  EXPECT_EQ(context.stats().misses, 0);
}

TEST_F(Lowering, ABucketRefusesAMemberThatDoesNotFoldAsItDoes) {
  const std::string line = "contract spec=abk,kn->abn extent=8 ";
  const Prepared prepared = context.prepare(line + "extent_b=65..72");
  Sample sample(context, Envelope(line + "extent_b=71 a=strides:1000,8,1"));
  EXPECT_EQ(sample.check(context).failure, "");
}

TEST_F(Lowering, ARestartRestoresEveryStepWithoutAQuery) {
  const Envelope envelope(std::string(kNeedsACopy) + " use=lowering/copy_a_b_out");
  const std::vector<std::byte> saved = context.prepare(envelope).serialize();
  Context restarted({.device = "cpu"});
  EXPECT_GT(restarted.load(saved).loaded, 0);
  EXPECT_EQ(Sample(restarted, envelope).check(restarted).failure, "");
  EXPECT_EQ(restarted.stats().restored, 1);
  EXPECT_EQ(restarted.stats().queries, 0);
}

}  // namespace
}  // namespace hotplan::test
