// A provider whose candidates are a fixed table: one algorithm is one row.
#pragma once

#include <hotplan/sdk/provider.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

namespace hotplan::sdk {

/// An algorithm's answer for one problem: a grade, or the reason why it declines.
struct Verdict {
  std::int32_t grade = HOTPLAN_GRADE_FALLBACK;
  std::string refusal{};
  double estimate = 0;  ///< As in hotplan_candidate.
};

inline Verdict preferred() { return {HOTPLAN_GRADE_PREFERRED}; }
inline Verdict adequate() { return {HOTPLAN_GRADE_ADEQUATE}; }
inline Verdict fallback() { return {HOTPLAN_GRADE_FALLBACK}; }
inline Verdict decline(std::string reason) { return {.refusal = std::move(reason)}; }

/// `Environment` is whatever the provider's algorithms need to know of their device.
template <class Environment>
struct Algorithm {
  std::int32_t op;
  const char* name;
  std::int32_t reach;
  Verdict (*judge)(const Environment&, const Problem&);
  std::unique_ptr<Plan> (*build)(const Environment&, const BuildRequest&);
};

template <class Environment>
class TableProvider : public Provider {
 public:
  using Table = std::span<const Algorithm<Environment>* const>;

  /// `algorithms` is in order of preference, and lives as long as the process.
  TableProvider(std::string version, Environment environment, Table algorithms)
      : Provider(std::move(version)),
        environment_(std::move(environment)),
        algorithms_(algorithms) {}

  void offer(const Problem& problem, const Offers& offers) const override {
    for (const auto* algorithm : algorithms_) {
      if (algorithm->op != problem.op()) continue;
      const Verdict verdict = algorithm->judge(environment_, problem);
      if (verdict.refusal.empty()) {
        offers.add(algorithm->name, verdict.grade, algorithm->reach, {}, verdict.estimate);
      } else {
        offers.decline(algorithm->name, verdict.refusal);
      }
    }
  }

  std::unique_ptr<Plan> build(const BuildRequest& request) const override {
    for (const auto* algorithm : algorithms_) {
      if (algorithm->op != request.problem.op() || algorithm->name != request.name) continue;
      // A name can come from elsewhere than offer(), so the rules are applied again.
      const Verdict verdict = algorithm->judge(environment_, request.problem);
      if (!verdict.refusal.empty()) throw Declined(verdict.refusal);
      return algorithm->build(environment_, request);
    }
    throw Declined("no candidate is named " + std::string(request.name));
  }

 private:
  Environment environment_;
  Table algorithms_;
};

}  // namespace hotplan::sdk
