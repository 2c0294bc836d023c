// A provider whose candidates are a fixed table: one algorithm is one row.
#pragma once

#include <hotplan/sdk/provider.hpp>
#include <hotplan/sdk/support.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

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
  /// Grades a problem that the algorithm can run, or declines one for which it is not worth
  /// offering.
  Verdict (*judge)(const Environment&, const Problem&);
  std::unique_ptr<Plan> (*build)(const Environment&, const BuildRequest&);
  /// What it takes. Without such a list it gets all that its provider does, `judge` must also say
  /// what it cannot run, and its plans are asked about other problems without any check.
  const Support* support = nullptr;
  /// Why it cannot run a problem that is on its list, or null. This one predicate decides on
  /// offers, builds and every other problem that a plan is asked about. So a plan's own accepts()
  /// checks only what the plan has fixed, such as its workspace.
  const char* (*refusal)(const Environment&, const Problem&) = nullptr;

  bool takes(const Problem& problem) const {
    return support == nullptr ? op == problem.op() : support->takes(problem);
  }
  /// For a problem that it takes.
  const char* why_not(const Environment& environment, const Problem& problem) const {
    return refusal == nullptr ? nullptr : refusal(environment, problem);
  }
  Verdict verdict(const Environment& environment, const Problem& problem) const {
    if (!takes(problem)) return decline("it does not take these types or options");
    const char* const reason = why_not(environment, problem);
    return reason == nullptr ? judge(environment, problem) : decline(reason);
  }
};

/// For make_provider: an entry for each algorithm, all of which have a list. It is never freed.
template <class Algorithms>
std::span<const hotplan_op_support* const> support_of(const Algorithms& algorithms) {
  const std::span entries(new const hotplan_op_support*[algorithms.size()], algorithms.size());
  for (std::size_t index = 0; index < entries.size(); ++index) {
    auto* const entry = new Support(*algorithms[index]->support);
    entry->candidate = algorithms[index]->name;
    entries[index] = entry;
  }
  return entries;
}

/// An algorithm's plan, held to the algorithm's own rules at other problems.
template <class Environment>
class AlgorithmPlan final : public Plan {
 public:
  AlgorithmPlan(const Algorithm<Environment>& algorithm, const Environment& environment,
                std::unique_ptr<Plan> plan)
      : algorithm_(algorithm), environment_(environment), plan_(std::move(plan)) {}

  bool accepts(const Problem& problem) const override {
    return grade_for(problem, HOTPLAN_GRADE_PREFERRED).has_value();
  }
  std::optional<std::int32_t> grade_for(const Problem& problem, std::int32_t grade) const override {
    if (algorithm_.why_not(environment_, problem) != nullptr) return std::nullopt;
    // A bucket has one grade. A verdict that declines has that of a fallback.
    if (algorithm_.reach == HOTPLAN_REACH_FAMILY) {
      grade = algorithm_.judge(environment_, problem).grade;
    }
    return plan_->grade_for(problem, grade);
  }
  void run(const Launch& launch) const override { plan_->run(launch); }
  std::uint64_t workspace_bytes() const override { return plan_->workspace_bytes(); }
  bool owns_device_state() const override { return plan_->owns_device_state(); }
  std::vector<std::byte> serialize() const override { return plan_->serialize(); }

 private:
  const Algorithm<Environment>& algorithm_;
  const Environment& environment_;
  std::unique_ptr<Plan> plan_;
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
      // hotplan says why an algorithm does not take a problem, since it has the slots' names.
      if (!algorithm->takes(problem)) continue;
      const Verdict verdict = algorithm->verdict(environment_, problem);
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
      const Verdict verdict = algorithm->verdict(environment_, request.problem);
      if (!verdict.refusal.empty()) throw Declined(verdict.refusal);
      std::unique_ptr<Plan> plan = algorithm->build(environment_, request);
      if (!plan || algorithm->support == nullptr) return plan;
      return std::make_unique<AlgorithmPlan<Environment>>(*algorithm, environment_,
                                                          std::move(plan));
    }
    throw Declined("no candidate is named " + std::string(request.name));
  }

 private:
  Environment environment_;
  Table algorithms_;
};

}  // namespace hotplan::sdk
