#include "planner/tuning/referee.hpp"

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
std::vector<Standing> by_merit(std::vector<Standing> standings) {
  const PlanPtr default_plan = standings.front().plan;
  std::ranges::stable_sort(standings, {}, [&](const Standing& one) {
    return std::tuple(!one.beats_default, one.plan != default_plan, one.seconds == 0, one.seconds);
  });
  return standings;
}

Problem example_of(const Subject& subject) {
  const auto typical =
      subject.rounding ? typical_member(subject.problem, *subject.rounding) : std::nullopt;
  return typical.value_or(subject.problem);
}

}  // namespace

Referee::Referee(const Venue& venue, const Subject& subject, PlanPtr default_plan)
    : venue_(venue),
      subject_(subject),
      tried_on_(example_of(subject)),
      default_(std::move(default_plan)) {
  if (subject.rounding && !default_->accepts(tried_on_)) tried_on_ = subject.problem;
}

void Referee::remark(const Plan& plan, std::string text, bool wrong) {
  remarks_.push_back({plan.candidate().full_name(), std::move(text), wrong});
}

std::vector<PlanPtr> Referee::build_field(const Rules& rules) {
  std::vector<Candidate> candidates = venue_.builder.query(tried_on_, rules.candidates).candidates;
  std::ranges::copy_if(candidates, std::back_inserter(fallbacks_), [&](const Candidate& one) {
    return one.grade == Grade::fallback && (!subject_.rounding || one.reach == Reach::family);
  });
  std::erase_if(candidates, [&](const Candidate& one) {
    return one.same_as(default_->candidate()) || (subject_.rounding && !one.covers()) ||
           (one.grade == Grade::fallback && default_->grade() != Grade::fallback);
  });
  candidates.insert(candidates.begin(), default_->candidate());
  interleave_providers(candidates);

  std::vector<PlanPtr> field{default_};
  for (const Candidate& candidate : std::span(candidates).subspan(1)) {
    if (field.size() >= rules.candidates) break;
    std::vector<Refusal> refusals;
    PlanPtr plan =
        venue_.builder.build_one(subject_.problem, candidate, {.preload = true}, refusals);
    if (!plan) {
      remarks_.push_back({candidate.full_name(), "not built: " + refusals.back().reason});
    } else if (plan->workspace_bytes() > rules.workspace_bytes) {
      remark(*plan, "not tried: it needs more workspace than the caller gave");
    } else if (subject_.rounding && !plan->accepts(tried_on_)) {
      remark(*plan, "not tried: its plan does not serve the rest of the bucket");
    } else {
      field.push_back(std::move(plan));
    }
  }
  return field;
}

void Referee::condemn(const Plan& plan, const std::string& fault) {
  venue_.counters.wrong_candidates.add();
  log(LogLevel::error, "{} gives a wrong result for {}: {}", plan.candidate().full_name(),
      to_line(tried_on_), fault);
  remark(plan, "wrong: " + fault, true);
  default_is_wrong_ |= &plan == default_.get();
}

void Referee::examine(Rig& rig, const PlanPtr& plan) {
  Rig::Faults faults;
  try {
    faults = rig.faults_of(*plan);
  } catch (const Error& error) {
    if (plan == default_) throw;
    return remark(*plan, std::string("not tried: ") + error.what());
  }
  if (faults.own.empty()) {
    right_.push_back(plan);
  } else {
    condemn(*plan, faults.own);
  }
  if (faults.of_first.empty()) return;
  const std::vector<PlanPtr> passed = std::exchange(right_, {});
  condemn(*passed.front(), faults.of_first);
  // Agreeing with that one proved nothing.
  for (const PlanPtr& other : std::span(passed).subspan(1)) examine(rig, other);
}

void Referee::decide_on_last_resort(Rig& rig) {
  for (const Candidate& candidate : fallbacks_) {
    std::vector<Refusal> refusals;
    const PlanPtr plan =
        venue_.builder.build_one(subject_.problem, candidate, {.preload = true}, refusals);
    // The rig has room for the field's workspace only.
    if (plan && plan->workspace_bytes() == 0 && !candidate.same_as(default_->candidate()))
      examine(rig, plan);
    if (!right_.empty()) return decide(right_.front(), {}, true);
  }
  decide(default_, {}, false);
}

template <class Work>
void Referee::on_a_rig(const Rules& rules, const Work& work) {
  try {
    if (const std::uint64_t bytes = Rig::bytes_for(tried_on_); bytes > venue_.scratch_limit) {
      remark(*default_, fmt::format("not tuned: its operands take {} bytes, above the "
                                    "tuning_scratch of {}",
                                    bytes, venue_.scratch_limit));
    } else if (const std::vector<PlanPtr> field = build_field(rules); field.size() == 1) {
      remark(*default_, "not timed: it is the only candidate");
      return decide(default_, {}, true);
    } else {
      Rig rig(venue_.providers.named_device(), tried_on_,
              std::ranges::max(field, {}, &Plan::workspace_bytes)->workspace_bytes());
      return work(rig, field);
    }
  } catch (const std::exception& error) {
    log(LogLevel::warning, "{} is not tuned: {}", to_line(subject_.problem), error.what());
    remark(*default_, std::string("not tuned: ") + error.what());
  }
  decide(default_, {}, false);
}

void Referee::tune_on_scratch(const Rules& rules) {
  on_a_rig(rules, [&](Rig& rig, const std::vector<PlanPtr>& field) {
    examine(rig, default_);
    Contest contest(venue_.providers.device(), field);
    rig.race(contest, *default_, venue_.counters.trials);
    const std::vector<Standing> standings = contest.standings().value_or(std::vector<Standing>());
    if (standings.empty()) throw std::runtime_error("the device's timers did not stop");
    // Checking takes far longer than timing, so it stops once the winner has another to agree with.
    const std::vector<Standing> ranked = by_merit(standings);
    for (const Standing& standing : ranked) {
      if (right_.size() < 2 && standing.plan != default_ && standing.seconds > 0) {
        examine(rig, standing.plan);
      }
    }
    const auto winner = std::ranges::find_first_of(ranked, right_, {}, &Standing::plan);
    if (winner == ranked.end()) return decide_on_last_resort(rig);
    decide(winner->plan, standings, true);
  });
}

std::vector<PlanPtr> Referee::admit(const Rules& rules) {
  std::vector<PlanPtr> admitted;
  on_a_rig(rules, [&](Rig& rig, const std::vector<PlanPtr>& field) {
    for (const PlanPtr& plan : field) examine(rig, plan);
    if (right_.empty()) return decide_on_last_resort(rig);
    if (right_.size() == 1) return decide(right_.front(), {}, true);
    // A wrong default serves no further call, also while the others compete.
    if (default_is_wrong_) decide(right_.front(), {}, false);
    admitted = right_;
  });
  return admitted;
}

void Referee::conclude(const std::vector<Standing>& standings) {
  decide(by_merit(standings).front().plan, standings, true);
}

void Referee::decide(const PlanPtr& winner, const std::vector<Standing>& standings, bool tuned) {
  const Problem& problem = subject_.problem;
  const Key key = Key::exact(problem);
  const Plans held = venue_.store.cache().peek(key.view());
  PlanEntry entry = venue_.archive.describe(problem, subject_.role(), *winner);
  entry.tuned = tuned;
  entry.settled = winner->grade() == Grade::preferred || (tuned && !subject_.rounding) ||
                  (held.settled && held.own == default_);
  if (subject_.rounding) entry.rounding = to_saved(*problem.schema, *subject_.rounding);
  for (const Standing& standing : standings) {
    const std::string name = standing.plan->candidate().full_name();
    const auto said = std::ranges::find(remarks_, name, &Remark::candidate);
    if (standing.seconds == 0 || (said != remarks_.end() && said->wrong)) continue;
    entry.timings.push_back({name, standing.seconds});
    if (standing.plan == winner) entry.seconds = standing.seconds;
  }
  if (tuned && logs(LogLevel::info)) {
    log(LogLevel::info, "tuned {}: {}", entry.line, winner->candidate().full_name());
  }
  const Replacement replacement{
      .role = subject_.role(),
      .plan = winner,
      .settled = entry.settled,
      .tuned = tuned || winner == default_,
      .wrong = default_is_wrong_ && winner != default_ ? default_ : nullptr};
  venue_.decisions.add(problem, {std::make_shared<const PlanEntry>(std::move(entry)), remarks_},
                       true);
  venue_.store.cache().replace(key.view(), replacement);
  // The cache may evict what a restart needs to run on until the winner is restored.
  const Candidate* const stand_in = held.cover ? &held.cover->candidate() : held.stand_in.get();
  if (winner->candidate().reach == Reach::exact && stand_in != nullptr &&
      !venue_.decisions.condemns(key.view(), *stand_in)) {
    venue_.decisions.add(problem,
                         {std::make_shared<const PlanEntry>(
                             venue_.archive.describe(problem, Role::cover, *stand_in))},
                         false);
  }
}

}  // namespace hotplan::impl
