#include "support/mock_fixture.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <latch>
#include <set>
#include <thread>
#include <utility>

namespace hotplan::mock {
namespace {

Tensor matrices(const Memory& memory, DType dtype, std::int64_t batch, std::int64_t rows,
                std::int64_t columns, bool transposed) {
  if (transposed) return matrices(memory, dtype, batch, columns, rows, false).transposed();
  return {memory.data<void>(), dtype, {batch, rows, columns}};
}

}  // namespace

std::string provider_path(const std::string& name) {
  return MOCK_FOLDER "/" + name + (name.find('/') == std::string::npos ? "" : ".so");
}

Context open(ContextOptions options) {
  if (options.device == "auto") options.device = "mock:0";
  options.providers.push_back(provider_path("working/mock"));
  options.providers.push_back(provider_path("working/rival"));
  return Context(options);
}

Context open_host() {
  return Context({.device = "cpu", .providers = {provider_path("working/host")}});
}

Candidate exact(Grade grade) { return {"exact", grade, Reach::exact}; }
Candidate bucket(Grade grade) { return {"bucket", grade, Reach::bucket}; }
Candidate family(Grade grade) { return {"family", grade, Reach::family}; }

Candidate needing(std::uint64_t workspace_bytes, Candidate candidate) {
  candidate.workspace = [=](const Problem&) { return workspace_bytes; };
  return candidate;
}

Candidate timed(std::string name, double microseconds, Reach reach) {
  return {.name = std::move(name), .reach = reach, .microseconds = [=] { return microseconds; }};
}

Candidate flawed(Flaw flaw, Candidate candidate) {
  candidate.flaw = flaw;
  return candidate;
}

std::string paths(const Context& context) {
  const Stats stats = context.stats();
  return std::to_string(stats.hits) + "h " + std::to_string(stats.covered) + "c " +
         std::to_string(stats.misses) + "m";
}

std::size_t builds_of(const std::string& candidate) {
  return std::ranges::count(script().record().builds, candidate, &Build::candidate);
}

std::string last_candidate() { return script().last_run().candidate; }

std::vector<std::string> served(const void* stream) {
  std::vector<std::string> names;
  for (const Run& run : script().record().runs) {
    if (run.stream == stream) names.push_back(run.candidate);
  }
  return names;
}

CandidateInfo explained(const Context& context, const hotplan::Problem& problem,
                        const std::string& candidate) {
  const std::vector<CandidateInfo> infos = context.explain(problem);
  return infos.at(std::ranges::find(infos, candidate, &CandidateInfo::name) - infos.begin());
}

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 60'000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

void on_threads(int count, const std::function<void(int)>& body) {
  std::latch start(count);
  std::vector<std::jthread> threads(count);
  for (int number = 0; number < count; ++number) {
    threads[number] = std::jthread([&, number] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(body(number));
    });
  }
}

Variable::Variable(const char* name, const std::string& value) : name_(name) {
  if (const char* const before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

Variable::~Variable() {
  if (before_) {
    setenv(name_, before_->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

void MockTest::SetUp() {
  unsetenv("HOTPLAN_DISABLE_PLAN_CACHE");
  unsetenv("HOTPLAN_PROVIDER_PATH");
  unsetenv("HOTPLAN_PLAN_FILE");
  unsetenv("HOTPLAN_RECORD");
  reset_devices();
  for (Script* each : {&script(), &rival_script(), &host_script()}) each->reset();
}

void MockTest::TearDown() {
  const std::vector<std::string> violations = take_violations();
  EXPECT_EQ(std::set(violations.begin(), violations.end()), std::set<std::string>());
  EXPECT_EQ(ledger().live_allocations, 0);
  EXPECT_EQ(ledger().live_events, 0);
  for (Script* each : {&script(), &rival_script(), &host_script()}) {
    each->note([](const Record& record) {
      EXPECT_EQ(record.live_plans, 0);
      EXPECT_EQ(record.live_instances, 0);
    });
  }
}

GemmArgs MockTest::args_of(const Call& call) const {
  return {
      .a = matrices(a_, dtype, call.batch, call.m, call.k, call.a_transposed),
      .b = matrices(b_, dtype, call.b_shared ? 1 : call.batch, call.k, call.n, call.b_transposed),
      .out = matrices(out_, dtype, call.batch, call.m, call.n, call.out_transposed)};
}

void MockTest::call(Context& context, const Call& call, const CallOptions& options) const {
  gemm(context, args_of(call), options);
}

void MockTest::settle(Context& context, const std::function<void()>& one_call) {
  for (int count = 0; count < 64; ++count) {
    one_call();
    context.wait();
  }
}

void MockTest::sweep(Context& context, std::int64_t first, std::int64_t last,
                     const CallOptions& options) const {
  for (std::int64_t m = first; m <= last; ++m) call(context, {.m = m}, options);
}

}  // namespace hotplan::mock
