#include <gtest/gtest.h>

#include "fuzz/target.hpp"

namespace hotplan::fuzz {
namespace {

TEST(FuzzTargets, TakeTheirSeedsAndRefuseNonsense) {
  for (const Target* target : kTargets) {
    const std::vector<std::string> seeds = target->seeds();
    EXPECT_FALSE(seeds.empty()) << target->name;
    for (const std::string& seed : seeds) EXPECT_TRUE(target->run(seed)) << seed;
    EXPECT_FALSE(target->run("non\xE9,sense\n")) << target->name;
  }
}

TEST(FuzzTargets, AChangedPlanFileGetsPastItsChecksums) {
  std::string file = kPlanFile.seeds().front();
  for (std::size_t at = 0; (at = file.find(" k=8", at)) != std::string::npos;) {
    file.replace(at, 4, " k=12");
  }
  EXPECT_EQ(fresh_context().load(std::as_bytes(std::span(file))).loaded, 0);
  EXPECT_TRUE(kPlanFile.run(file));
}

TEST(FuzzTargets, APluginCutOrChangedBehindItsChecksumLoadsOrIsRefused) {
  const std::string whole = kPlugin.seeds().at(1);
  set_log_callback([](LogLevel, std::string_view) {});  // Nearly every change gets a warning.
  int loaded = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_FALSE(kPlugin.run(whole.substr(0, at))) << at;
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ 1);
    loaded += kPlugin.run(changed) ? 1 : 0;
  }
  set_log_callback({});
  EXPECT_GT(loaded, 0);
}

}  // namespace
}  // namespace hotplan::fuzz
