#include "planner/planner.hpp"

#include <cstdlib>

#include "core/fail.hpp"
#include "core/line.hpp"
#include "core/log.hpp"

namespace hotplan::impl {
namespace {

bool cache_disabled_by_environment() {
  constexpr const char* kVariable = "HOTPLAN_DISABLE_PLAN_CACHE";
  const char* const value = std::getenv(kVariable);
  if (value == nullptr || *value == '\0') return false;
  const std::optional<bool> disabled = to_switch(lower_case(value));
  if (!disabled) reject(kVariable, "'{}' is not ON, OFF, 1 or 0", value);
  return *disabled;
}

HotTable::Clock::duration refine_delay(std::int64_t milliseconds) {
  constexpr std::chrono::milliseconds kForever = std::chrono::years(100);
  if (milliseconds < 0) reject("Context", "refine_after is {} ms, below 0", milliseconds);
  return std::min(std::chrono::milliseconds(milliseconds), kForever);
}

Launch launch_of(const Invocation& call, const detail::PackedCallOptions& options) {
  return {call.problem(), call.buffers(), call.scalars(), options.stream};
}

bool allows(const Use& use, const Candidate& candidate) {
  return use.empty() || use.text() == candidate.provider || use.text() == candidate.full_name();
}

}  // namespace

std::shared_ptr<Planner> Planner::make(const detail::PackedContextOptions& options) {
  if (options.prepare_budget == 0) reject("Context", "prepare_budget must be at least 1");
  return {new Planner(options, user_providers(options.providers)), [](const Planner* planner) {
            if (planner->inherited()) {
              abandon(planner);
            } else {
              delete planner;
            }
          }};
}

Planner::Planner(const detail::PackedContextOptions& options,
                 const std::vector<ProviderLibrary>& users)
    : cache_disabled_(cache_disabled_by_environment()),
      providers_(options.device, users),
      addresses_(providers_.named_device(), users),
      builder_(providers_, counters_, options.deterministic),
      store_(builder_, options.capacity),
      launcher_(providers_.device()),
      refiner_(store_, launcher_.worker(), counters_, refine_delay(options.refine_after_ms)),
      selector_(store_, refiner_, options.deterministic),
      preparer_(store_, options.prepare_budget, options.deterministic) {}

Planner::~Planner() { launcher_.worker().stop(); }

Selection Planner::select(const Invocation& call, const detail::PackedCallOptions& options,
                          const Room& room, bool& missed) {
  const bool cached = options.cache && !cache_disabled_;
  Selection selection =
      cached ? selector_.find(call.problem(), call.key(), room, true) : Selection();
  if (selection.plan || selection.too_large) return selection;
  missed = true;
  if (cached && addresses_.refresh()) addresses_.check(launch_of(call, options), options.workspace);
  selector_.plan_miss(call.problem(), room, cached && capacity() > 0, selection);
  if (selection.bucket_refused) counters_.envelope_rejects.add();
  if (!selection.plan && !selection.too_large) selection.plan = general_plan(call.problem());
  return selection;
}

Selection Planner::select_within(const Workspace& workspace, Invocation& call,
                                 const detail::PackedCallOptions& options, bool& missed) {
  Problem limited = call.problem();
  limit_to(workspace, limited);
  call.amend(limited);
  return select(call, options, Room(workspace), missed);
}

void Planner::run(Invocation& call, const detail::PackedCallOptions& options) {
  if (call.empty()) return;
  call.check_memory(options.workspace);
  const DeviceScope scope(providers_.device(), call.problem().schema->profiler_range);
  addresses_.check(launch_of(call, options), options.workspace);

  const Room room(options.workspace);
  bool missed = false;
  Selection selection = select(call, options, room, missed);
  if (!selection.plan) selection = select_within(options.workspace, call, options, missed);
  const bool hit = !missed && selection.path == Path::hit;
  Counter& found = hit ? counters_.hits : counters_.covered;
  (missed ? counters_.misses : found).add();
  if (logs(LogLevel::debug)) {
    const char* const how = hit ? "hit" : "covered";
    log(LogLevel::debug, "{} on {}: {}", missed ? "miss" : how,
        selection.plan->candidate().full_name(), to_line(call.problem()));
  }
  try {
    Launch launch = launch_of(call, options);
    launch.as_built = hit && selection.plan->candidate().reach != Reach::family;
    launcher_.launch(selection.plan, launch, room);
  } catch (const NoWorkspace& error) {
    // Another plan would give other bits, and `use` may rule out every plan that needs none.
    if (selector_.deterministic() || !call.problem().use.empty()) throw;
    if (!warned_of_memory_.exchange(true)) {
      log(LogLevel::warning, "{}; such calls run on plans that need no workspace", error.what());
    }
    selection = select_within(Workspace(nullptr, 0), call, options, missed);
    launcher_.launch(selection.plan, launch_of(call, options), room);
  } catch (const LaunchDeclined&) {
    if (!call.problem().use.empty()) throw;
    launcher_.launch(general_plan(call.problem()), launch_of(call, options), room);
  }
}

PlanPtr Planner::general_plan(const Problem& problem) {
  const std::scoped_lock lock(general_mutex_);
  PlanPtr& plan = general_[problem.op];
  if (!plan && !store_.frozen()) plan = builder_.build_general(problem);
  if (!plan || !allows(problem.use, plan->candidate())) {
    fail(ErrorCode::unsupported, to_line(problem),
         "the context is frozen and has no plan for this{}",
         plan ? "; `use` rules out the general path" : "");
  }
  return plan;
}

std::shared_ptr<const Preparation> Planner::prepare(Envelope envelope,
                                                    const detail::PackedCallOptions& options) {
  envelope.base.apply(options);
  const DeviceScope scope(providers_.device(), "hotplan prepare");
  std::shared_ptr<PlanCache> cache;
  if (options.cache && !cache_disabled_) cache = {shared_from_this(), &store_.cache()};
  auto preparation = preparer_.prepare(std::move(envelope), options.workspace, cache);
  if (!options.workspace.given) {
    launcher_.reserve(options.stream, preparation->aligned_workspace_bytes);
  }
  return preparation;
}

std::vector<CandidateInfo> Planner::explain(Problem problem,
                                            const detail::PackedCallOptions& options) {
  problem.apply(options);
  finish(problem);
  if (problem.empty()) return {};
  const DeviceScope scope(providers_.device(), "hotplan explain");
  auto [candidates, refusals] = builder_.query(problem, Builder::kWantAll);

  PlanPtr plan;
  if (options.cache && !cache_disabled_) {
    plan = selector_.find(problem, Key::exact(problem).view(), Room(options.workspace), false).plan;
  }
  if (!plan && store_.frozen() && problem.use.empty()) plan = general_plan(problem);
  std::size_t current = candidates.empty() ? 0 : quick_choice(candidates);
  if (plan) {
    const auto is_it = [&](const Candidate& one) { return one.same_as(plan->candidate()); };
    current =
        static_cast<std::size_t>(std::ranges::find_if(candidates, is_it) - candidates.begin());
    // A bucket's plan need not be among those offered for this size.
    if (current == candidates.size()) candidates.push_back(plan->candidate());
  }

  std::vector<CandidateInfo> infos;
  infos.reserve(candidates.size() + refusals.size());
  for (const Candidate& candidate : candidates) {
    infos.push_back({.provider = candidate.provider,
                     .name = candidate.name,
                     .grade = candidate.grade,
                     .reach = candidate.reach,
                     .current = infos.size() == current});
  }
  for (const Refusal& refusal : refusals) {
    infos.push_back(
        {.provider = refusal.provider, .name = refusal.candidate, .refusal = refusal.reason});
  }
  return infos;
}

void Planner::freeze() {
  {
    const DeviceScope scope(providers_.device(), "hotplan freeze");
    const std::scoped_lock lock(general_mutex_);
    for (const Op* op : all_ops()) {
      if (general_[op]) continue;
      general_[op] =
          builder_.build_general(parse_problem(op->reference().conformance_cases().front()));
    }
  }
  store_.freeze();
}

void Planner::clear() {
  store_.cache().clear();
  store_.families().clear();
  launcher_.free_idle_workspace();
}

Stats Planner::stats() const {
  const PlanCache::Census census = store_.cache().census();
  return {.hits = counters_.hits.read(),
          .covered = counters_.covered.read(),
          .misses = counters_.misses.read(),
          .builds = counters_.builds.read(),
          .queries = counters_.queries.read(),
          .envelope_rejects = counters_.envelope_rejects.read(),
          .refinements = counters_.refinements.read(),
          .evictions = census.evictions,
          .entries = census.entries,
          .pinned = census.pinned,
          .failed_builds = counters_.failed_builds.read(),
          .workspace_bytes = launcher_.workspace_bytes()};
}

}  // namespace hotplan::impl
