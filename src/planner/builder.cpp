#include "planner/builder.hpp"

#include <algorithm>
#include <chrono>

#include "core/fail.hpp"
#include "core/line.hpp"
#include "core/log.hpp"

namespace hotplan::impl {
namespace {

bool any_failure(std::span<const Refusal> refusals) {
  return std::ranges::any_of(refusals, &Refusal::failure);
}

[[noreturn]] void give_up(const Problem& problem, std::span<const Refusal> refusals) {
  std::string reasons;
  for (const Refusal& refusal : refusals) {
    reasons += fmt::format("; {}{}{}: {}", refusal.provider, refusal.candidate.empty() ? "" : "/",
                           refusal.candidate, refusal.reason);
  }
  const auto failed = std::ranges::find_if(refusals, &Refusal::failure);
  fail(failed == refusals.end() ? ErrorCode::unsupported : failed->code, to_line(problem),
       "no plan could be built{}", reasons);
}

bool is_agnostic(const Candidate& one) { return one.reach == Reach::family && one.covers(); }

/// Whether a miss would take one of these offers, whatever the next provider adds.
bool is_decided(const Offers& offers, bool next_is_slow_to_load) {
  const auto first = std::ranges::find(offers.candidates, Grade::preferred, &Candidate::grade);
  if (first != offers.candidates.end()) return is_agnostic(*first) && first->estimate == 0;
  return next_is_slow_to_load && std::ranges::any_of(offers.candidates, is_agnostic);
}

void keep_named_candidate(const Use& use, Offers& offers) {
  const std::string_view name = use.candidate();
  std::erase_if(offers.candidates, [&](const Candidate& one) { return one.name != name; });
  std::erase_if(offers.refusals, [&](const Refusal& one) {
    return !one.candidate.empty() && one.candidate != name;
  });
  if (offers.candidates.empty() && offers.refusals.empty()) {
    offers.refusals.push_back({std::string(use.provider()), std::string(name), "not offered"});
  }
}

}  // namespace

std::size_t quick_choice(std::span<const Candidate> ranked, bool refined_later) {
  const auto cover = std::ranges::find_if(ranked, &Candidate::covers);
  if (cover == ranked.end()) return 0;
  auto choice = std::ranges::find(ranked, cover->grade, &Candidate::grade);
  if (refined_later && choice->slow_to_load) {
    const auto agnostic = std::ranges::find_if(ranked, [&](const Candidate& one) {
      return is_agnostic(one) && one.grade > choice->grade;
    });
    if (agnostic != ranked.end()) choice = agnostic;
  }
  return static_cast<std::size_t>(choice - ranked.begin());
}

Offers Builder::query(const Problem& problem, std::uint32_t wanted, bool briefly) const {
  const Use& use = problem.use;
  const Provider* const only = use.empty() ? nullptr : &providers_.named(use.provider());
  Offers offers;
  for (const auto& provider : providers_.providers()) {
    if (only != nullptr && only != provider.get()) continue;
    if (std::string objection = provider->objection(problem); !objection.empty()) {
      offers.refusals.push_back({provider->name(), "", std::move(objection)});
      continue;
    }
    if (briefly && use.empty() && is_decided(offers, provider->is_slow_to_load())) {
      offers.complete = false;
      break;
    }
    const std::size_t before = offers.candidates.size();
    counters_.queries.add();
    provider->offer(problem, use.candidate().empty() ? wanted : kWantAll, offers);
    if (offers.candidates.size() > before && offers.candidates[before].slow_to_load) {
      provider->note_slow_to_load();
    }
  }
  if (!use.candidate().empty()) keep_named_candidate(use, offers);
  rank(offers.candidates);
  return offers;
}

PlanPtr Builder::build_one(const Problem& problem, const Candidate& candidate,
                           const BuildOrder& order, std::vector<Refusal>& refusals,
                           std::span<const std::byte> saved) const {
  for (const PlanPtr& plan : order.reusable) {
    if (plan->candidate().same_as(candidate) && plan->grade() == candidate.grade &&
        plan->grade_for(problem) == candidate.grade) {
      return plan;
    }
  }
  try {
    const auto start = std::chrono::steady_clock::now();
    PlanPtr plan =
        providers_.named(candidate.provider).build(problem, candidate, order.preload, saved);
    counters_.builds.add();
    if (logs(LogLevel::info)) {
      const std::chrono::duration<double, std::milli> took =
          std::chrono::steady_clock::now() - start;
      log(LogLevel::info, "built {} in {:.3f} ms for {}", candidate.full_name(), took.count(),
          to_line(problem));
    }
    return plan;
  } catch (const Error& error) {
    const bool failure = error.code() != ErrorCode::unsupported;
    if (failure) counters_.failed_builds.add();
    log(failure ? LogLevel::warning : LogLevel::info, "{} was not built for {}: {}",
        candidate.full_name(), to_line(problem), error.what());
    refusals.push_back({candidate.provider, candidate.name, error.what(), error.code()});
    return nullptr;
  }
}

void Builder::stop_at_failure(const Problem& problem, std::span<const Refusal> refusals) const {
  if (!determinism_.allows_substitutes() && any_failure(refusals)) give_up(problem, refusals);
}

PlanPtr Builder::restore(const Problem& problem, const EntryPtr& decision,
                         const BuildOrder& order) const {
  const DeviceScope scope(providers_.device(), "hotplan restore");
  std::vector<Refusal> refusals;
  if (PlanPtr plan = build_one(problem, decision->candidate, order, refusals, decision->plan)) {
    counters_.restored.add();
    return plan;
  }
  if (!decision->plan.empty()) {
    auto by_name = std::make_shared<PlanEntry>(*decision);
    by_name->plan.clear();
    // In this order, so that no other thread finds the problem without a decision.
    decisions_.add(problem, {by_name}, true);
    decisions_.retract(Key::exact(problem).view(), decision);
    return restore(problem, by_name, order);
  }
  stop_at_failure(problem, refusals);
  if (any_failure(refusals)) return nullptr;
  counters_.stale_decisions.add();
  // Without its decision the problem would move to its bucket's plan, and give other bits.
  if (determinism_.allows_substitutes()) decisions_.retract(Key::exact(problem).view(), decision);
  return nullptr;
}

std::optional<Built> Builder::follow(const Problem& problem, const Decisions::Pair& decided,
                                     const BuildOrder& order) const {
  const auto& [own, cover] = decided;
  // A plan of exact reach is slow even to restore, so a caller gets the cover meanwhile.
  const bool stands_in = order.goal == Goal::quick && own && cover &&
                         determinism_.allows_substitutes() && own->candidate.reach == Reach::exact;
  const EntryPtr& chosen = order.goal == Goal::cover || stands_in || !own ? cover : own;
  if (!chosen || (order.goal == Goal::best && !chosen->settled)) return std::nullopt;
  if (order.to_beat && chosen->candidate.grade >= *order.to_beat) {
    return order.goal == Goal::best || chosen->tuned ? std::optional(Built()) : std::nullopt;
  }
  const PlanPtr plan = restore(problem, chosen, order);
  if (!plan) return std::nullopt;
  Plans plans;
  if (const EntryPtr& for_own = own ? own : cover; for_own->candidate.same_as(plan->candidate())) {
    plans.take({Role::own, plan, for_own->settled, for_own->tuned});
  } else if (stands_in) {
    plans.take({.role = Role::own, .plan = plan, .settled = false, .tuned = false});
  }
  if (cover && cover->candidate.same_as(plan->candidate())) {
    plans.take({Role::cover, plan, cover->settled, cover->tuned});
  }
  return Built{plans};
}

Built Builder::build(const Problem& problem, const BuildOrder& order) const {
  const DeviceScope scope(providers_.device(), "hotplan build");
  const bool follows = decisions_.any() && !(order.afresh && determinism_.adapts());
  const auto decided = [&] {
    return follows ? decisions_.find(Key::exact(problem).view()) : Decisions::Pair();
  };
  std::optional<Built> built = follow(problem, decided(), order);
  if (!built) {
    built = choose_and_build(problem, order);
    // The build may have filled the other role too. If that role has a decision, it is left empty,
    // so that a later build follows the decision.
    const auto [own, cover] = decided();
    if (own && order.goal == Goal::cover) built->plans.forget(Role::own);
    if (cover && order.goal != Goal::cover) built->plans.forget(Role::cover);
  }
  return *built;
}

Built Builder::choose_and_build(const Problem& problem, const BuildOrder& order) const {
  // In a deterministic context a bucket must get the plan that its own problem would.
  const auto typical =
      order.rounding != nullptr && order.goal == Goal::cover && determinism_.adapts()
          ? typical_member(problem, *order.rounding)
          : std::nullopt;
  const bool refined_later = determinism_.adapts() && !order.preload && !order.afresh;
  // A vendor's heuristic can take milliseconds, and a caller is waiting.
  const bool briefly = refined_later && !order.asks_everyone && !decisions_.any();
  auto [left, refusals, complete] = query(typical ? *typical : problem, order.wanted, briefly);
  if (decisions_.any()) {
    const auto wrong = [&](const Candidate& one) {
      return decisions_.found_wrong_in_family(problem, one);
    };
    if (!std::ranges::all_of(left, wrong)) std::erase_if(left, wrong);
  }
  const auto first_cover = std::ranges::find_if(left, &Candidate::covers);
  const auto stand_in = first_cover == left.end() || first_cover == left.begin()
                            ? nullptr
                            : std::make_shared<const Candidate>(*first_cover);
  if (order.to_beat) {
    std::erase_if(left, [&](const Candidate& one) { return one.grade >= *order.to_beat; });
  }
  while (!left.empty()) {
    stop_at_failure(problem, refusals);
    const std::size_t choice = order.goal == Goal::best ? 0 : quick_choice(left, refined_later);
    const Candidate& candidate = left[choice];
    if (order.goal == Goal::cover && !candidate.covers()) break;
    if (PlanPtr plan = build_one(problem, candidate, order, refusals)) {
      Built built{.plans = {}, .provisional = any_failure(refusals)};
      built.plans.take_ranked(plan, stand_in);
      if (choice == 0 && complete && !built.provisional) built.plans.settle();
      if (order.goal != Goal::best) built.plans.end_cover_search();
      return built;
    }
    if (!complete) {
      BuildOrder thorough = order;
      thorough.asks_everyone = true;
      return choose_and_build(problem, thorough);
    }
    if (typical && !refusals.back().failure()) {
      BuildOrder own_candidates = order;
      own_candidates.rounding = nullptr;
      return choose_and_build(problem, own_candidates);
    }
    left.erase(left.begin() + static_cast<std::ptrdiff_t>(choice));
  }
  stop_at_failure(problem, refusals);
  if (order.goal != Goal::cover && !order.to_beat) give_up(problem, refusals);
  Built nothing{.plans = {}, .provisional = any_failure(refusals)};
  if (order.goal == Goal::cover) nothing.plans.end_cover_search();
  return nothing;
}

PlanPtr Builder::build_general(const Problem& example) const {
  PlanPtr plan = providers_.named(providers_.named_device().provider).build_general(example, true);
  if (plan) counters_.builds.add();
  return plan;
}

PlanPtr Builder::build_dispatch(const Problem& example) const {
  const Candidate dispatch{.provider = providers_.named_device().provider,
                           .name = device_table::kDispatchCandidate,
                           .grade = Grade::adequate,
                           .reach = Reach::family};
  if (!dispatch.allowed_by(example.use)) return nullptr;
  for (const auto& provider : providers_.of_user()) {
    if (provider->name() == dispatch.provider || !example.use.empty()) break;
    if (provider->objection(example).empty()) return nullptr;
  }
  if (!providers_.named(dispatch.provider).objection(example).empty()) return nullptr;
  std::vector<Refusal> refusals;
  return build_one(example, dispatch, {}, refusals);
}

}  // namespace hotplan::impl
