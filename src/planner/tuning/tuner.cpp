#include "planner/tuning/tuner.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "core/op.hpp"

namespace hotplan::impl {
namespace {

using Clock = std::chrono::steady_clock;

/// For each role. Each holds its candidates' plans and timers.
constexpr std::size_t kMostMatches = 256;
/// One that has had no call for this long gives way to a new one.
constexpr std::chrono::seconds kStale{10};

}  // namespace

struct Tuner::Match {
  Match(const Venue& venue, const Subject& subject, KeyView view, const PlanPtr& current)
      : key(view),
        role(subject.role()),
        flops(subject.problem.op->flops(subject.problem)),
        referee(venue, subject, current) {}

  StoredKey key;
  Role role;
  double flops;
  Clock::time_point last_call = Clock::now();  // under the tuner's mutex
  std::atomic<Contest*> contest{nullptr};
  std::atomic<bool> awaits_verdict{false};
  std::mutex mutex;  // for the rest
  Referee referee;
  std::optional<Contest> storage;
  std::uint64_t workspace_bytes = 0;
  bool admitted = false;
  bool concluded = false;
};

bool Tuner::decided(KeyView key, Role role) const {
  const EntryPtr entry = venue_.decisions.find(key, role);
  return (entry && entry->tuned) || venue_.store.cache().peek(key).tuned(role);
}

PlanPtr Tuner::tune_now(const Subject& subject, const PlanPtr& current, const Rules& rules) {
  const Key key = Key::exact(subject.problem);
  const std::scoped_lock lock(scratch_mutex_);
  if (!decided(key.view(), subject.role())) {
    venue_.store.unless_frozen([&] { Referee(venue_, subject, current).tune_on_scratch(rules); });
  }
  const PlanPtr plan = venue_.store.cache().peek(key.view()).as(subject.role());
  return plan ? plan : current;
}

Tuner::MatchPtr Tuner::match_for(const Subject& subject, KeyView key, const PlanPtr& current,
                                 bool& made) {
  MatchPtr evicted;  // Its plans die after the lock is gone.
  const std::scoped_lock lock(mutex_);
  auto& matches = matches_[static_cast<std::size_t>(subject.role())];
  if (const auto found = matches.find(key); found != matches.end()) {
    found->second->last_call = Clock::now();
    return found->second;
  }
  if (decided(key, subject.role())) return nullptr;
  if (matches.size() >= kMostMatches) {
    // Not always the oldest: more problems than places would then evict one another for ever.
    const auto oldest = std::ranges::min_element(
        matches, {}, [](const auto& one) { return one.second->last_call; });
    if (Clock::now() - oldest->second->last_call < kStale) return nullptr;
    evicted = oldest->second;
    matches.erase(oldest);
  }
  auto match = std::make_shared<Match>(venue_, subject, key, current);
  matches.emplace(match->key.view(), match);
  made = true;
  return match;
}

void Tuner::remove(const MatchPtr& match) {
  const std::scoped_lock lock(mutex_);
  auto& matches = matches_[static_cast<std::size_t>(match->role)];
  if (const auto found = matches.find(match->key.view());
      found != matches.end() && found->second == match) {
    matches.erase(found);
  }
}

void Tuner::admit(const MatchPtr& match, const Rules& rules) {
  const DeviceScope scope(venue_.providers.device(), "hotplan tune");
  const std::scoped_lock lock(scratch_mutex_, match->mutex);
  if (std::exchange(match->admitted, true)) return;
  try {
    venue_.store.unless_frozen([&] {
      std::vector<PlanPtr> plans = match->referee.admit(rules);
      if (plans.empty()) return;
      match->workspace_bytes =
          std::ranges::max(plans, {}, &Plan::workspace_bytes)->workspace_bytes();
      match->contest = &match->storage.emplace(venue_.providers.device(), std::move(plans));
    });
  } catch (...) {
    remove(match);
    throw;
  }
  if (match->contest == nullptr) remove(match);
}

std::uint64_t Tuner::enlist(const Subject& subject, const PlanPtr& current, const Rules& rules) {
  bool made = false;
  const MatchPtr match = match_for(subject, Key::exact(subject.problem).view(), current, made);
  if (!match) return 0;
  admit(match, rules);
  return match->workspace_bytes;
}

void Tuner::conclude(const MatchPtr& match) {
  const Contest* const contest = match->contest;
  if (contest == nullptr) return;
  const DeviceScope scope(venue_.providers.device(), "hotplan tune");
  const std::scoped_lock lock(match->mutex);
  if (match->concluded) return;
  const auto standings = contest->standings();
  if (!standings) {
    match->awaits_verdict = false;
    return;
  }
  match->concluded = true;
  venue_.store.unless_frozen([&] {
    if (!decided(match->key.view(), match->role)) match->referee.conclude(*standings);
  });
  remove(match);
}

void Tuner::conclude_all() {
  std::vector<MatchPtr> all;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& matches : matches_) {
      for (const auto& [key, match] : matches) all.push_back(match);
    }
  }
  for (const MatchPtr& match : all) conclude(match);
}

void Tuner::clear() {
  decltype(matches_) dropped;
  const std::scoped_lock lock(mutex_);
  dropped.swap(matches_);
}

void Tuner::run_lap(Match& match, Contest& contest, Contest::Lap& lap, const Launch& launch,
                    const Room& room) {
  try {
    lap.watch.start(launch.stream);
    launcher_.launch(contest.plan_of(lap), launch, room);
    lap.watch.stop(launch.stream);
  } catch (...) {
    contest.disqualify(lap);
    contest.end(lap, 0);
    throw;
  }
  // A bucket's calls differ in size, so each is scaled to the bucket's.
  const double flops = launch.problem.op->flops(launch.problem);
  contest.end(lap, flops > 0 && match.flops > 0 ? match.flops / flops : 1);
  venue_.counters.trials.add();
}

bool Tuner::try_turn(const Subject& subject, const PlanPtr& current, const Rules& rules,
                     const Launch& launch, const Room& room) {
  bool made = false;
  const MatchPtr match = match_for(subject, Key::exact(subject.problem).view(), current, made);
  if (!match) return false;
  if (made && !launcher_.worker().submit([this, match, rules] { admit(match, rules); })) {
    remove(match);
  }
  Contest* const contest = match->contest;
  if (contest == nullptr) return false;
  if (Contest::Lap* const lap =
          contest->begin(room, subject.rounding ? &launch.problem : nullptr)) {
    try {
      run_lap(*match, *contest, *lap, launch, room);
      return true;
    } catch (const NoWorkspace&) {
      return false;
    } catch (const LaunchDeclined&) {
      return false;
    }
  }
  if (!match->awaits_verdict && contest->seems_timed() && !match->awaits_verdict.exchange(true) &&
      !launcher_.worker().submit([this, match] { conclude(match); })) {
    match->awaits_verdict = false;
  }
  return false;
}

}  // namespace hotplan::impl
