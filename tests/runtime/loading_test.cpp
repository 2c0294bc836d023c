#include <algorithm>
#include <filesystem>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

namespace fs = std::filesystem;
using Loading = MockTest;

Context cpu_with(std::vector<std::string> providers) {
  return Context({.device = "cpu", .providers = std::move(providers)});
}

/// Their names, in rank order.
std::string in_use(const Context& context) {
  std::string names;
  for (const ProviderInfo& info : context.providers()) {
    if (info.skipped.empty()) names += (names.empty() ? "" : " ") + info.name;
  }
  return names;
}

::testing::AssertionResult skipped(const std::vector<ProviderInfo>& infos, const std::string& name,
                                   const std::string& reason) {
  const auto found = std::ranges::find(infos, name, &ProviderInfo::name);
  if (found == infos.end()) return ::testing::AssertionFailure() << name << " is not listed";
  return ::testing::AssertionResult(found->skipped.find(reason) != std::string::npos)
         << found->skipped;
}

TEST_F(Loading, AUsersProviderRanksAheadOfTheShippedOnes) {
  host_script().offer({family(Grade::preferred)});
  Context context = open_host();
  EXPECT_EQ(in_use(context), "host lowering cpu");
  const ProviderInfo info = context.providers().front();
  EXPECT_TRUE(fs::equivalent(info.path, provider_path("working/host")));
  EXPECT_EQ(info.version, "1.0");
  EXPECT_EQ(info.abi_version, HOTPLAN_ABI_VERSION);
  EXPECT_EQ(info.ops, std::vector<std::string>{"gemm"});
  Product().run(context);
  EXPECT_EQ(host_script().record().runs.size(), 1);
}

TEST_F(Loading, AFolderGivesThoseForTheContextsDeviceOnce) {
  EXPECT_EQ(in_use(cpu_with({provider_path("working"), provider_path("working/host")})),
            "host lowering cpu");
  EXPECT_EQ(in_use(Context({.device = "mock", .providers = {provider_path("working")}})),
            "mock rival");
}

TEST_F(Loading, FaultyProvidersAreSkippedWithReasonsAndTheRestServe) {
  const std::vector paths{provider_path("faulty"), provider_path("working/absent"),
                          std::string(MOCK_FOLDER "/cmake_install.cmake")};
  host_script().offer({family(Grade::preferred)});
  Context context = cpu_with(paths);
  EXPECT_EQ(in_use(context), "few_slots lowering cpu");
  for (const std::vector<ProviderInfo>& infos : {context.providers(), providers(paths)}) {
    EXPECT_TRUE(skipped(infos, "null_entry", "this machine lacks what it needs"));
    EXPECT_TRUE(skipped(infos, "failing_open", "the licence has expired"));
    EXPECT_TRUE(skipped(infos, "short_table", "struct_size"));
    EXPECT_TRUE(skipped(infos, "no_entry", "hotplan_provider_entry"));
    EXPECT_TRUE(skipped(infos, "absent", "No such file"));
    EXPECT_TRUE(skipped(infos, "cmake_install", "ELF"));
  }
  const Product product;
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "the licence has expired",
                         [&] { product.run(context, {.use = "failing_open"}); }));
  product.run(context);
  EXPECT_TRUE(product.correct());
}

TEST_F(Loading, AWorkingProviderServesFromBehindTwoFaultyOnes) {
  host_script().offer({family(Grade::preferred)});
  Context context = cpu_with({provider_path("faulty/null_entry"),
                              provider_path("faulty/failing_open"), provider_path("working/host")});
  EXPECT_TRUE(skipped(context.providers(), "null_entry", "this machine lacks what it needs"));
  EXPECT_TRUE(skipped(context.providers(), "failing_open", "the licence has expired"));
  const Product product;
  product.run(context);
  EXPECT_TRUE(product.correct());
  EXPECT_EQ(host_script().record().runs.size(), 1);
}

TEST_F(Loading, AProviderIsNeverOfferedASlotThatItDoesNotKnow) {
  host_script().offer({family(Grade::preferred)});
  Context context = cpu_with({provider_path("faulty/few_slots")});
  const Product product;
  GemmArgs plain = product.args();
  plain.bias = {};
  GemmArgs activated = plain;
  activated.activation = Activation::relu;
  gemm(context, activated);
  gemm(context, plain, {.tf32 = true});
  product.run(context);
  EXPECT_TRUE(product.correct());
  const std::vector<CandidateInfo> infos = context.explain(gemm_problem(product.args()));
  EXPECT_EQ(std::ranges::count(infos, "it does not know the operand bias", &CandidateInfo::refusal),
            1);
  EXPECT_EQ(host_script().record().queries, 0);
  gemm(context, plain);
  EXPECT_EQ(host_script().record().runs.size(), 1);
}

TEST_F(Loading, TheEnvironmentAddsProvidersAfterTheExplicitOnes) {
  const Variable variable("HOTPLAN_PROVIDER_PATH", ':' + provider_path("working") + "::");
  EXPECT_EQ(in_use(cpu_with({provider_path("faulty/few_slots")})), "few_slots host lowering cpu");
}

TEST_F(Loading, NothingComesFromTheWorkingDirectory) {
  const fs::path before = fs::current_path();
  fs::current_path(provider_path("working"));
  EXPECT_EQ(in_use(cpu_with({})), "lowering cpu");
  EXPECT_EQ(in_use(cpu_with({""})), "lowering cpu");
  for (const char* value : {"", ":", ".", "host.so", "./host.so", "../working"}) {
    const Variable variable("HOTPLAN_PROVIDER_PATH", value);
    EXPECT_EQ(in_use(cpu_with({})), "lowering cpu") << value;
  }
  const Variable variable("HOTPLAN_PROVIDER_PATH", "host.so");
  EXPECT_TRUE(skipped(cpu_with({}).providers(), "host", "absolute"));
  fs::current_path(before);
}

}  // namespace
}  // namespace hotplan::mock
