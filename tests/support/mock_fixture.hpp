#pragma once

#include <gtest/gtest.h>
#include <hotplan/hotplan.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "mock/gpu.hpp"
#include "mock/script.hpp"
#include "support/errors.hpp"
#include "support/mock_product.hpp"

namespace hotplan::mock {

/// The path of a provider, such as "working/host", or of a folder of them.
std::string provider_path(const std::string& name);
/// On "mock:0" unless told, with the providers "mock" and "rival" after those in `options`.
Context open(ContextOptions options = {});
/// On the CPU, with the provider "host".
Context open_host();

inline std::int64_t m_of(const Problem& problem) { return problem.sizes[HOTPLAN_GEMM_M]; }
inline std::int64_t k_of(const Problem& problem) { return problem.sizes[HOTPLAN_GEMM_K]; }

/// The candidates that most tests need, each named after its reach.
Candidate exact(Grade grade = Grade::preferred);
Candidate bucket(Grade grade = Grade::preferred);
Candidate family(Grade grade = Grade::adequate);
Candidate needing(std::uint64_t workspace_bytes, Candidate candidate);
/// A preferred one that takes this long on the device's timers.
Candidate timed(std::string name, double microseconds, Reach reach = Reach::bucket);
Candidate flawed(Flaw flaw, Candidate candidate);

/// Hits, covered calls and misses, as "2h 1c 1m".
std::string paths(const Context& context);
std::size_t builds_of(const std::string& candidate);
std::string last_candidate();
/// The candidates of "mock" that were launched on this stream, in order. Tuning has its own.
std::vector<std::string> served(const void* stream = nullptr);
/// What explain says of a candidate. Throws if it says nothing.
CandidateInfo explained(const Context& context, const hotplan::Problem& problem,
                        const std::string& candidate);

using test::fails_with;

/// Tries again and again, for far longer than any machine needs.
bool eventually(const std::function<bool()>& condition);
/// Starts them together, gives each its number, and waits for them.
void on_threads(int count, const std::function<void(int)>& body);

/// Sets an environment variable while it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// A call in the fixture's `dtype`.
struct Call {
  std::int64_t m = 8;
  std::int64_t n = 16;
  std::int64_t k = 16;
  std::int64_t batch = 1;
  bool a_transposed = false;
  bool b_transposed = false;
  bool b_shared = false;
  bool out_transposed = false;
};

/// Fails a test that leaves a violation, or a plan, event or allocation alive.
class MockTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  GemmArgs args_of(const Call& call) const;
  void call(Context& context, const Call& call = {}, const CallOptions& options = {}) const;
  /// One call for each m.
  void sweep(Context& context, std::int64_t first, std::int64_t last,
             const CallOptions& options = {}) const;
  /// Enough calls for incremental tuning to come to its decision.
  static void settle(Context& context, const std::function<void()>& one_call);

  /// The mock computes f32 only. Tuning checks results, so its tests need that.
  DType dtype = DType::bf16;

 private:
  static constexpr std::size_t kOperandBytes = 1 << 20;

  Memory a_{kOperandBytes}, b_{kOperandBytes}, out_{kOperandBytes};
};

}  // namespace hotplan::mock
