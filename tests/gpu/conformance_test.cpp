#include <string>

#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

struct Subject {
  const char* provider;
  const char* op;
};

class Conformance : public GpuTest, public testing::WithParamInterface<Subject> {};

TEST_P(Conformance, PassesEveryCaseItDoesNotDecline) {
  const std::string provider = GetParam().provider;
  if (provider == "cudnn" && !kHaveCudnn) GTEST_SKIP() << "built without cuDNN";
  std::size_t cases_passed = 0;
  const std::vector<std::string> lines = conformance_cases(GetParam().op);
  for (const std::string& line : lines) {
    bool passed = false;
    check_conformance(context(), provider, line, [&](const ConformanceResult& result) {
      passed |= result.outcome == Outcome::passed;
      EXPECT_NE(result.outcome, Outcome::failed)
          << result.line << " on " << result.candidate << ": " << result.detail;
    });
    EXPECT_TRUE(passed || provider != "cuda") << "the general path must run " << line;
    cases_passed += passed ? 1 : 0;
  }
  EXPECT_GT(cases_passed, lines.size() / 5);
}

INSTANTIATE_TEST_SUITE_P(, Conformance,
                         testing::Values(Subject{"cuda", "gemm"}, Subject{"cublaslt", "gemm"},
                                         Subject{"cuda", "attention"},
                                         Subject{"cudnn", "attention"},
                                         Subject{"cuda", "layer_norm"}, Subject{"cuda", "rms_norm"},
                                         Subject{"cuda", "batch_norm"}),
                         [](const auto& subject) {
                           return std::string(subject.param.provider) + "_" + subject.param.op;
                         });

}  // namespace
}  // namespace hotplan::gpu_support
