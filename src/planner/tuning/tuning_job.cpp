#include "planner/tuning/tuning_job.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "core/line.hpp"
#include "core/log.hpp"

namespace hotplan::impl {
namespace {

/// Each provider's best comes before any provider's second, so that all of them compete.
void interleave_providers(std::vector<Candidate>& ranked) {
  std::map<std::string, int> seen;
  std::vector<std::pair<int, Candidate>> placed;
  placed.reserve(ranked.size());
  for (Candidate& candidate : ranked) {
    const int place = seen[candidate.provider]++;
    placed.emplace_back(place, std::move(candidate));
  }
  std::ranges::stable_sort(placed, {}, &std::pair<int, Candidate>::first);
  std::ranges::transform(placed, ranked.begin(), [](auto& one) { return std::move(one.second); });
}

/// Those that beat the default, fastest first; the default; then the others, in case it is wrong.
std::vector<Measurement> by_preference(std::vector<Measurement> measurements) {
  const PlanPtr default_plan = measurements.front().plan;
  std::ranges::stable_sort(measurements, {}, [&](const Measurement& one) {
    return std::tuple(!one.beats_default, one.plan != default_plan, one.seconds == 0, one.seconds);
  });
  return measurements;
}

Problem example_of(const TuningTarget& target) {
  const auto typical =
      target.rounding ? typical_member(target.problem, *target.rounding) : std::nullopt;
  return typical.value_or(target.problem);
}

}  // namespace

TuningJob::TuningJob(const TuningServices& services, const TuningTarget& target,
                     PlanPtr default_plan)
    : services_(services),
      target_(target),
      tried_on_(example_of(target)),
      default_(std::move(default_plan)) {
  if (target.rounding && !default_->accepts(tried_on_)) tried_on_ = target.problem;
}

void TuningJob::remark(const Plan& plan, std::string text, bool wrong) {
  remarks_.push_back({plan.candidate().full_name(), std::move(text), wrong});
}

std::vector<PlanPtr> TuningJob::build_candidates(const TuningLimits& limits) {
  std::vector<Candidate> candidates =
      services_.builder.query(tried_on_, limits.candidates).candidates;
  std::ranges::copy_if(candidates, std::back_inserter(fallbacks_), [&](const Candidate& one) {
    return one.grade == Grade::fallback && (!target_.rounding || one.reach == Reach::family);
  });
  std::erase_if(candidates, [&](const Candidate& one) {
    return one.same_as(default_->candidate()) || (target_.rounding && !one.covers()) ||
           (one.grade == Grade::fallback && default_->grade() != Grade::fallback);
  });
  candidates.insert(candidates.begin(), default_->candidate());
  interleave_providers(candidates);

  std::vector<PlanPtr> plans{default_};
  for (const Candidate& candidate : std::span(candidates).subspan(1)) {
    if (plans.size() >= limits.candidates) break;
    std::vector<Refusal> refusals;
    PlanPtr plan =
        services_.builder.build_one(target_.problem, candidate, {.preload = true}, refusals);
    if (!plan) {
      remarks_.push_back({candidate.full_name(), "not built: " + refusals.back().reason});
    } else if (plan->workspace_bytes() > limits.workspace_bytes) {
      remark(*plan, "not tried: it needs more workspace than the caller gave");
    } else if (target_.rounding && !plan->accepts(tried_on_)) {
      remark(*plan, "not tried: its plan does not serve the rest of the bucket");
    } else {
      plans.push_back(std::move(plan));
    }
  }
  return plans;
}

void TuningJob::mark_wrong(const Plan& plan, const std::string& fault) {
  services_.counters.wrong_candidates.add();
  log(LogLevel::error, "{} gives a wrong result for {}: {}", plan.candidate().full_name(),
      to_line(tried_on_), fault);
  remark(plan, "wrong: " + fault, true);
  default_is_wrong_ |= &plan == default_.get();
}

void TuningJob::check(ScratchRunner& runner, const PlanPtr& plan) {
  ScratchRunner::Faults faults;
  try {
    faults = runner.faults_of(*plan);
  } catch (const Error& error) {
    if (plan == default_) throw;
    return remark(*plan, std::string("not tried: ") + error.what());
  }
  if (faults.own.empty()) {
    passed_.push_back(plan);
  } else {
    mark_wrong(*plan, faults.own);
  }
  if (faults.of_baseline.empty()) return;
  const std::vector<PlanPtr> passed = std::exchange(passed_, {});
  mark_wrong(*passed.front(), faults.of_baseline);
  // The others were compared with a baseline that is wrong, so they are checked again.
  for (const PlanPtr& other : std::span(passed).subspan(1)) check(runner, other);
}

void TuningJob::decide_on_fallback(ScratchRunner& runner) {
  for (const Candidate& candidate : fallbacks_) {
    std::vector<Refusal> refusals;
    const PlanPtr plan =
        services_.builder.build_one(target_.problem, candidate, {.preload = true}, refusals);
    // The runner's workspace was sized for the other candidates.
    if (plan && plan->workspace_bytes() == 0 && !candidate.same_as(default_->candidate()))
      check(runner, plan);
    if (!passed_.empty()) return decide(passed_.front(), {}, true);
  }
  decide(default_, {}, false);
}

template <class Work>
void TuningJob::with_runner(const TuningLimits& limits, const Work& work) {
  try {
    if (const std::uint64_t bytes = ScratchRunner::bytes_for(tried_on_);
        bytes > services_.scratch_limit) {
      remark(*default_, fmt::format("not tuned: its operands take {} bytes, above the "
                                    "tuning_scratch of {}",
                                    bytes, services_.scratch_limit));
    } else if (const std::vector<PlanPtr> plans = build_candidates(limits); plans.size() == 1) {
      remark(*default_, "not timed: it is the only candidate");
      return decide(default_, {}, true);
    } else {
      ScratchRunner runner(services_.providers.named_device(), tried_on_,
                           std::ranges::max(plans, {}, &Plan::workspace_bytes)->workspace_bytes());
      return work(runner, plans);
    }
  } catch (const std::exception& error) {
    log(LogLevel::warning, "{} is not tuned: {}", to_line(target_.problem), error.what());
    remark(*default_, std::string("not tuned: ") + error.what());
  }
  decide(default_, {}, false);
}

void TuningJob::tune_on_scratch(const TuningLimits& limits) {
  with_runner(limits, [&](ScratchRunner& runner, const std::vector<PlanPtr>& plans) {
    check(runner, default_);
    TrialSchedule schedule(services_.providers.device(), plans);
    runner.run_trials(schedule, *default_, services_.counters.trials);
    const std::vector<Measurement> measurements =
        schedule.measurements().value_or(std::vector<Measurement>());
    if (measurements.empty()) throw std::runtime_error("the device's timers did not stop");
    // Checking takes far longer than timing, so it stops once the winner has another to agree with.
    const std::vector<Measurement> ranked = by_preference(measurements);
    for (const Measurement& measurement : ranked) {
      if (passed_.size() < 2 && measurement.plan != default_ && measurement.seconds > 0) {
        check(runner, measurement.plan);
      }
    }
    const auto winner = std::ranges::find_first_of(ranked, passed_, {}, &Measurement::plan);
    if (winner == ranked.end()) return decide_on_fallback(runner);
    decide(winner->plan, measurements, true);
  });
}

std::vector<PlanPtr> TuningJob::check_candidates(const TuningLimits& limits) {
  std::vector<PlanPtr> checked;
  with_runner(limits, [&](ScratchRunner& runner, const std::vector<PlanPtr>& plans) {
    for (const PlanPtr& plan : plans) check(runner, plan);
    if (passed_.empty()) return decide_on_fallback(runner);
    if (passed_.size() == 1) return decide(passed_.front(), {}, true);
    // A wrong default serves no further call, also while the others compete.
    if (default_is_wrong_) decide(passed_.front(), {}, false);
    checked = passed_;
  });
  return checked;
}

void TuningJob::finish(const std::vector<Measurement>& measurements) {
  decide(by_preference(measurements).front().plan, measurements, true);
}

void TuningJob::decide(const PlanPtr& winner, const std::vector<Measurement>& measurements,
                       bool tuned) {
  const Problem& problem = target_.problem;
  const Key key = Key::exact(problem);
  const Plans held = services_.store.cache().peek(key.view());
  PlanEntry entry = services_.plan_files.describe(problem, target_.role(), *winner);
  entry.tuned = tuned;
  entry.settled = winner->grade() == Grade::preferred || (tuned && !target_.rounding) ||
                  (held.settled() && held.own() == default_);
  if (target_.rounding) entry.rounding = to_saved(*problem.schema, *target_.rounding);
  for (const Measurement& measurement : measurements) {
    const std::string name = measurement.plan->candidate().full_name();
    const auto said = std::ranges::find(remarks_, name, &Remark::candidate);
    if (measurement.seconds == 0 || (said != remarks_.end() && said->wrong)) continue;
    entry.timings.push_back({name, measurement.seconds});
    if (measurement.plan == winner) entry.seconds = measurement.seconds;
  }
  if (tuned && logs(LogLevel::info)) {
    log(LogLevel::info, "tuned {}: {}", entry.line, winner->candidate().full_name());
  }
  const Choice choice{.role = target_.role(),
                      .plan = winner,
                      .settled = entry.settled,
                      .tuned = tuned || winner == default_,
                      .wrong = default_is_wrong_ && winner != default_ ? default_ : nullptr};
  services_.decisions.add(problem, {std::make_shared<const PlanEntry>(std::move(entry)), remarks_},
                          true);
  services_.store.cache().replace(key.view(), choice);
  // The cache may evict what a restart needs to run on until the winner is restored.
  const Candidate* const stand_in = held.cover() ? &held.cover()->candidate() : held.stand_in();
  if (winner->candidate().reach == Reach::exact && stand_in != nullptr &&
      !services_.decisions.found_wrong(key.view(), *stand_in)) {
    services_.decisions.add(problem,
                            {std::make_shared<const PlanEntry>(
                                services_.plan_files.describe(problem, Role::cover, *stand_in))},
                            false);
  }
}

}  // namespace hotplan::impl
