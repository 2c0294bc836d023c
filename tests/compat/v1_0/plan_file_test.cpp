// fixtures/plans.hotplan was written by release 1.0, on the CPU with two threads.
#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

namespace hotplan::test {
namespace {

constexpr const char* kPlans = FIXTURE_FOLDER "/plans.hotplan";

template <class Number>
std::string packed(Number value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string with_length(const std::string& text) {
  return packed(static_cast<std::uint32_t>(text.size())) + text;
}

std::string replaced(std::string bytes, const std::string& from, const std::string& to) {
  for (auto at = bytes.find(from); at != std::string::npos; at = bytes.find(from, at + to.size())) {
    bytes.replace(at, from.size(), to);
  }
  return bytes;
}

/// The file, with this machine's processor and BLAS in place of those that it was written with.
/// Nothing else changes, so an entry is lost if today's release refuses it for any other reason.
std::string moved_to(const Context& context) {
  constexpr std::size_t kHeader = 24;
  constexpr std::size_t kEntryHeader = 16;
  const std::string model = context.device().model;
  const std::vector<ProviderInfo> providers = context.providers();
  const std::string blas = std::ranges::find(providers, "cpu", &ProviderInfo::name)->version;
  EXPECT_TRUE(model.ends_with(", 2 threads)")) << model;
  EXPECT_TRUE(blas.starts_with("OpenBLAS ") || blas.ends_with(" CBLAS")) << blas;

  const std::vector<PlanInfo> entries = list_plan_file(kPlans).entries;
  const PlanInfo& origin = *std::ranges::find(entries, "cpu", &PlanInfo::provider);
  const auto moved = [&](const std::string& bytes) {
    return replaced(replaced(bytes, with_length(origin.device_model), with_length(model)),
                    with_length(origin.provider_version), with_length(blas));
  };
  std::ifstream stream(kPlans, std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(stream), {});
  std::string result = file.substr(0, kHeader);
  std::size_t at = kHeader;
  for (const PlanInfo& entry : entries) {
    std::uint32_t length = 0;
    std::memcpy(&length, &file[at + 4], sizeof length);
    const std::string old = file.substr(at + kEntryHeader, length);
    // The last field is the plan. A lowering's names the version of each step's provider.
    const std::size_t plan = length - entry.plan_bytes;
    const std::string payload =
        moved(old.substr(0, plan - sizeof length)) + with_length(moved(old.substr(plan)));
    result += file.substr(at, 4) + packed(static_cast<std::uint32_t>(payload.size())) +
              packed(XXH3_64bits_withSeed(payload.data(), payload.size(), 1)) + payload;
    at += kEntryHeader + length;
  }
  return result;
}

LoadResult load_plans(Context& context) {
  const std::string bytes = moved_to(context);
  return context.load(std::as_bytes(std::span(bytes)));
}

/// Runs the problem on a context that has loaded the file, and returns the candidate that ran.
std::string followed(const std::string& line, const CallOptions& options = {},
                     const std::vector<std::string>& providers = {}) {
  Context context({.device = "cpu", .providers = providers});
  load_plans(context);
  // A plan whose saved form is refused is built again by its name, which only the log tells.
  set_log_callback([](LogLevel /*level*/, std::string_view text) {
    EXPECT_EQ(text.find("was not built"), std::string_view::npos) << text;
  });
  Sample sample(context, Envelope(line));
  sample.run(context, options);
  context.wait();
  if (providers.empty()) {
    EXPECT_EQ(sample.check(context, options).failure, "") << line;
  }
  set_log_callback({});
  EXPECT_GT(context.stats().restored, 0) << line;
  EXPECT_EQ(context.stats().queries, 0) << line;
  const std::vector<CandidateInfo> infos = context.explain(Problem(line), options);
  const auto current = std::ranges::find(infos, true, &CandidateInfo::current);
  return current == infos.end() ? "" : current->provider + '/' + current->name;
}

const std::string released_provider = PROVIDER_FOLDER "/c_abi2.so";

TEST(Release1_0, ItsPlanFileLoadsWhole) {
  Context context({.device = "cpu", .providers = {released_provider}});
  const LoadResult result = load_plans(context);
  EXPECT_EQ(result.loaded, 40);
  EXPECT_EQ(result.foreign + result.damaged, 0);
}

TEST(Release1_0, ItsChoicesAreFollowedForEveryOp) {
  // The first two of gemm, attention and contract are not what an untuned call gets.
  for (const auto& [line, candidate] : std::vector<std::pair<std::string, std::string>>{
           {"gemm m=96 n=128 k=160 b=transposed bias=1 activation=gelu", "cpu/direct_tall"},
           {"gemm dtype=f16 m=61 n=128 k=128", "cpu/direct_tall"},
           {"gemm m=128 n=128 k=128", "cpu/cblas_split"},
           {"gemm dtype=bf16 m=3 n=256 k=256", "cpu/direct"},
           {"attention heads=2 s_q=128 s_kv=128 d_qk=32", "cpu/tiled_192"},
           {"attention heads=2 s_q=122 s_kv=122 d_qk=32", "cpu/tiled_192"},
           {"attention dtype=bf16 heads=4 kv_heads=2 s_q=64 s_kv=100 d_qk=32 mask=1 kv_lengths=1",
            "cpu/tiled"},
           {"contract spec=adk,bkd->ab extent=48", "lowering/copy_b"},
           {"contract spec=akb,kc->cab extent=40 c=1", "lowering/gemm"},
           {"contract spec=ak,kb->ab extent=8", "cpu/direct"},
           {"copy size=20 size2=30 x=transposed out_dtype=bf16", "cpu/general"},
           {"layer_norm rows=5 width=40 weight=1 bias=1", "cpu/general"},
           {"rms_norm rows=7 width=40 residual=1 sum_out=1", "cpu/general"},
           {"batch_norm batch=3 channels=4 spatial=9 training=1", "cpu/general"}}) {
    EXPECT_EQ(followed(line), candidate) << line;
  }
}

TEST(Release1_0, ItsAttentionEntriesAlsoServeCallsWithTf32) {
  for (const char* line : {"attention heads=2 s_q=128 s_kv=128 d_qk=32",
                           "attention heads=2 s_q=122 s_kv=122 d_qk=32"}) {
    EXPECT_EQ(followed(line, {.tf32 = true}), "cpu/tiled_192") << line;
  }
  EXPECT_EQ(followed("attention s_q=7 s_kv=7 d_qk=7", {.tf32 = true}, {released_provider}),
            "released/all");
}

TEST(Release1_0, TodaysEntriesServeOnlyTheirOwnProblem) {
  Context writer({.device = "cpu"});
  writer.prepare("attention s_q=7 s_kv=7 d_qk=7");
  Context reader({.device = "cpu"});
  const LoadResult first = reader.load(writer.save());
  EXPECT_GT(first.loaded, 0);
  EXPECT_EQ(writer.load(reader.save()).loaded, first.loaded);
}

TEST(Release1_0, ItsProviderGetsBackThePlansThatItSaved) {
  EXPECT_EQ(followed("gemm m=7 n=7 k=7", {}, {released_provider}), "released/all");
  EXPECT_EQ(followed("attention s_q=7 s_kv=7 d_qk=7", {}, {released_provider}), "released/all");
}

}  // namespace
}  // namespace hotplan::test
