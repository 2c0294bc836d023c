#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "witness.h"

namespace hotplan::test {
namespace {

/// The conformance cases of release 1.0, as it printed them.
std::vector<std::string> released_lines() {
  std::ifstream file(FIXTURE_FOLDER "/problems.txt");
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  EXPECT_GT(lines.size(), 1000);
  return lines;
}

/// Makes a constant of each scalar that the op had in release 1.0, as a graph does.
std::string with_constants(std::string line) {
  static const std::map<std::string, std::vector<std::string>> scalars{
      {"gemm", {" alpha=1", " beta=0"}},
      {"contract", {" alpha=1", " beta=0"}},
      {"copy", {" alpha=1"}},
      {"attention", {" scale=1"}},
      {"layer_norm", {" epsilon=1"}},
      {"rms_norm", {" epsilon=1"}},
      {"batch_norm", {" epsilon=1", " momentum=1"}}};
  const auto found = scalars.find(line.substr(0, line.find(' ')));
  if (found == scalars.end()) return line;
  for (const std::string& word : found->second) {
    if (line.find(word.substr(0, word.size() - 1)) == std::string::npos) line += word;
  }
  return line;
}

TEST(Release1_0, ItsProblemLinesKeepTheirMeaningAndTheirText) {
  for (const std::string& line : released_lines()) EXPECT_EQ(Envelope(line).line(), line);
}

TEST(Release1_0, TheWitnessNoticesEachKindOfNovelty) {
  std::array<hotplan_layout, 3> operands{};
  std::array<std::int64_t, 1> options{};
  hotplan_problem problem{};
  problem.operands = operands.data();
  problem.options = options.data();
  const auto seen = [&] {
    witness_problem(&problem);
    return std::string(witness_novelty());
  };
  problem.op = 8;
  EXPECT_EQ(seen(), "op 8: the op in slot 0 is 8");
  problem.op = HOTPLAN_OP_COPY;
  problem.operand_count = 3;
  operands[0].dtype = HOTPLAN_DTYPE_I32;
  EXPECT_EQ(seen(), "op 6: the type of operand 0 is 5");
  operands[2].dtype = HOTPLAN_DTYPE_F32;
  EXPECT_EQ(seen(), "op 6: the type of operand 2 is 1");
  problem.op = HOTPLAN_OP_GEMM;
  problem.option_count = 1;
  options[0] = HOTPLAN_ACTIVATION_SILU + 1;
  EXPECT_EQ(seen(), "op 1: option 0 is 5");
  problem.scalar_count = 3;
  EXPECT_EQ(seen(), "op 1: the runtime flag of scalar 2 is 1");
}

class ReleasedProvider : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { witness_forget(); }
  void TearDown() override {
    context.wait();
    EXPECT_STREQ(witness_novelty(), "");
  }

  /// A provider of ABI version 1 has only ever served problems of constants.
  std::string served_form(const std::string& line) const {
    return context.providers().at(0).abi_version == 1 ? with_constants(line) : line;
  }

  Context context{
      {.device = "cpu", .providers = {std::string(PROVIDER_FOLDER "/") + GetParam() + ".so"}}};
};

TEST_P(ReleasedProvider, IsChosenForEveryProblemOfItsRelease) {
  for (const std::string& line : released_lines()) {
    const Problem problem = Envelope(served_form(line)).largest();
    if (problem.flops() == 0) continue;
    for (const bool tf32 : {false, true}) {
      const CandidateInfo best = context.explain(problem, {.tf32 = tf32}).at(0);
      ASSERT_EQ(best.provider + '/' + best.name, "released/all") << line << " tf32=" << tf32;
      ASSERT_TRUE(best.current) << line << " tf32=" << tf32;
    }
  }
}

TEST_P(ReleasedProvider, RunsCallsWithEveryOperandAndOption) {
  for (const char* line : {
           "gemm dtype=f64 m=1..9 n=8 k=8 c=1 bias=1 activation=silu",
           "gemm m=1..9 n=8 k=8 tf32=1",
           "attention s_q=1..9 s_kv=9 d_qk=8 mask=1 kv_lengths=1 causal=bottom_right window=2",
           "layer_norm dtype=f16 rows=1..9 width=8 weight=1 bias=1 residual=1 sum_out=1",
           "rms_norm dtype=bf16 rows=1..9 width=8 weight=1 residual=1 sum_out=1",
           "batch_norm batch=2..9 channels=3 weight=1 bias=1 training=1",
           "copy size=1..9 size2=3 x=transposed out_dtype=f16",
           "contract spec=ak,kb->ab extent=4 extent_a=1..9 c=1",
       }) {
    const Envelope envelope(served_form(line));
    Sample sample(context, envelope);
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
      const int before = witness_runs();
      sample.select(envelope.draw(seed));
      sample.run(context, {.tf32 = seed % 2 == 1});
      EXPECT_EQ(witness_runs(), before + 1) << line;
    }
  }
}

TEST_P(ReleasedProvider, IsShownNothingNewByTodaysCasesOrTheirLowerings) {
  for (const std::string& line : conformance_cases()) {
    const Envelope envelope(served_form(line));
    for (const bool tf32 : {false, true}) {
      for (const CandidateInfo& info : context.explain(envelope.largest(), {.tf32 = tf32})) {
        if (info.provider != "lowering" || !info.refusal.empty()) continue;
        try {
          context.prepare(envelope.largest(), {.tf32 = tf32, .use = "lowering"});
        } catch (const Error& error) {
          EXPECT_EQ(error.code(), ErrorCode::unsupported) << error.what();
        }
        break;
      }
    }
    ASSERT_STREQ(witness_novelty(), "") << line;
  }
}

INSTANTIATE_TEST_SUITE_P(Release1_0, ReleasedProvider,
                         testing::Values("c_abi1", "c_abi2", "c_recompiled", "sdk",
                                         "sdk_recompiled"),
                         [](const auto& variant) { return variant.param; });

}  // namespace
}  // namespace hotplan::test
