#include <string>

#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

using Conformance = ProviderTest;

TEST_P(Conformance, PassesEveryCaseItDoesNotDecline) {
  int passed = 0;
  int declined = 0;
  for (const std::string& line : conformance_cases()) {
    check_conformance(context(), GetParam(), line, [&](const ConformanceResult& result) {
      passed += result.outcome == Outcome::passed ? 1 : 0;
      declined += result.outcome == Outcome::declined ? 1 : 0;
      EXPECT_NE(result.outcome, Outcome::failed)
          << result.line << " on " << result.candidate << ": " << result.detail;
    });
  }
  EXPECT_GT(passed, declined);
  if (std::string(GetParam()) == "cuda") {
    EXPECT_EQ(declined, 0) << "the general path must run everything";
  }
}

HOTPLAN_FOR_EACH_GPU_PROVIDER(Conformance);

}  // namespace
}  // namespace hotplan::gpu_support
