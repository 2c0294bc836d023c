#include "planner/planner.hpp"

#include <cstdlib>

#include "core/fail.hpp"
#include "core/line.hpp"
#include "core/log.hpp"
#include "planner/file/format.hpp"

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

bool capturing(Device& device, void* stream) {
  return device.asynchronous() && device.capture_id(stream) != 0;
}

Tuning checked_tuning(std::int32_t value, const char* subject) {
  if (value < 0 || value > static_cast<std::int32_t>(Tuning::exhaustive)) {
    reject(subject, "{} is not a value of tuning", value);
  }
  return static_cast<Tuning>(value);
}

std::string_view plan_file_of(const detail::PackedContextOptions& options) {
  const char* const variable = secure_getenv("HOTPLAN_PLAN_FILE");
  return options.plan_file.empty() && variable != nullptr ? variable : options.plan_file;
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
      tuning_(checked_tuning(static_cast<std::int32_t>(options.tuning), "Context")),
      candidates_(options.candidates),
      prepare_budget_(options.prepare_budget),
      recorder_(Recorder::from_environment()),
      providers_(options.device, users),
      addresses_(providers_.named_device(), users),
      builder_(providers_, decisions_, counters_, options.deterministic),
      store_(builder_, options.capacity),
      archive_(providers_, store_, decisions_),
      launcher_(providers_.device()),
      tuner_(
          {providers_, builder_, store_, decisions_, archive_, counters_, options.tuning_scratch},
          launcher_),
      refiner_(store_, launcher_.worker(), counters_, refine_delay(options.refine_after_ms)),
      selector_(store_, decisions_, refiner_, options.deterministic),
      preparer_(store_, decisions_, options.prepare_budget, options.deterministic) {
  if (const std::string_view path = plan_file_of(options); !path.empty()) {
    if (const auto bytes = read_file(path, kMaxPlanFileBytes)) archive_.load(*bytes, path);
  }
}

Planner::~Planner() { launcher_.worker().stop(); }

Tuning Planner::tuning_for(const detail::PackedCallOptions& options) const {
  const Tuning wanted =
      options.tuning == -1 ? tuning_ : checked_tuning(options.tuning, "CallOptions");
  const bool possible = wanted != Tuning::off && options.cache && !cache_disabled_ &&
                        !selector_.deterministic() && !store_.frozen();
  return possible ? wanted : Tuning::off;
}

Rules Planner::rules_for(Tuning tuning, const detail::PackedCallOptions& options) const {
  constexpr std::uint32_t kIncremental = 4;
  std::uint32_t count = options.candidates != 0 ? options.candidates : candidates_;
  if (count == 0) count = tuning == Tuning::incremental ? kIncremental : Builder::kWantAll;
  return {std::min(count, Builder::kWantAll), Room(options.workspace).bytes};
}

Selection Planner::select(const Invocation& call, const detail::PackedCallOptions& options,
                          const Room& room, Tuning tuning, bool& missed) {
  const bool cached = options.cache && !cache_disabled_;
  const Purpose purpose = tuning == Tuning::off ? Purpose::to_run : Purpose::to_tune;
  Selection selection =
      cached ? selector_.find(call.problem(), call.key(), room, purpose) : Selection();
  if (selection.plan || selection.too_large) return selection;
  missed = true;
  if (cached && addresses_.refresh()) addresses_.check(launch_of(call, options), options.workspace);
  selector_.plan_miss(call.problem(), room, cached && capacity() > 0, purpose, selection);
  selection.tuned |= capacity() == 0;
  if (selection.bucket_refused) counters_.envelope_rejects.add();
  if (!selection.plan && !selection.too_large) selection.plan = general_plan(call.problem());
  return selection;
}

Selection Planner::select_within(const Workspace& workspace, Invocation& call,
                                 const detail::PackedCallOptions& options, bool& missed) {
  Problem limited = call.problem();
  limit_to(workspace, limited);
  call.amend(limited);
  return select(call, options, Room(workspace), tuning_for(options), missed);
}

void Planner::run(Invocation& call, const detail::PackedCallOptions& options) {
  const Tuning tuning = tuning_for(options);
  if (call.empty()) return;
  call.check_memory(options.workspace);
  const DeviceScope scope(providers_.device(), call.problem().schema->profiler_range);
  addresses_.check(launch_of(call, options), options.workspace);

  const Room room(options.workspace);
  bool missed = false;
  Selection selection = select(call, options, room, tuning, missed);
  if (!selection.plan) selection = select_within(options.workspace, call, options, missed);
  if (recorder_) recorder_->note(call.problem(), call.key());
  const bool hit = !missed && selection.path == Path::hit;
  Counter& found = hit ? counters_.hits : counters_.covered;
  (missed ? counters_.misses : found).add();
  if (logs(LogLevel::debug)) {
    const char* const how = hit ? "hit" : "covered";
    log(LogLevel::debug, "{} on {}: {}", missed ? "miss" : how,
        selection.plan->candidate().full_name(), to_line(call.problem()));
  }
  if (tuning != Tuning::off && !selection.tuned &&
      tune_call(launch_of(call, options), room, tuning, rules_for(tuning, options), selection)) {
    return;
  }
  launch(call, options, room, selection, hit && selection.plan->candidate().reach != Reach::family);
}

bool Planner::tune_call(const Launch& launch, const Room& room, Tuning tuning, const Rules& rules,
                        Selection& selection) {
  if (capturing(providers_.device(), launch.stream)) return false;
  const auto bucket =
      selection.rounding ? bucket_of(launch.problem, *selection.rounding) : std::nullopt;
  const Subject subject{bucket ? *bucket : launch.problem, selection.rounding};
  if (tuning == Tuning::incremental) {
    return tuner_.try_turn(subject, selection.plan, rules, launch, room);
  }
  PlanPtr winner = tuner_.tune_now(subject, selection.plan, rules);
  if (room.fits(*winner) && (!bucket || winner->accepts(launch.problem))) {
    selection.plan = std::move(winner);
  } else if (launch.problem.use.empty() &&
             decisions_.suspects(launch.problem, selection.plan->candidate())) {
    selection.plan = general_plan(launch.problem);
  }
  return false;
}

void Planner::launch(Invocation& call, const detail::PackedCallOptions& options, const Room& room,
                     const Selection& selection, bool as_built) {
  try {
    Launch launch = launch_of(call, options);
    launch.as_built = as_built;
    launcher_.launch(selection.plan, launch, room);
  } catch (const NoWorkspace& error) {
    // Another plan would give other bits, and `use` may rule out every plan that needs none.
    if (selector_.deterministic() || !call.problem().use.empty()) throw;
    if (!warned_of_memory_.exchange(true)) {
      log(LogLevel::warning, "{}; such calls run on plans that need no workspace", error.what());
    }
    bool missed = false;
    const Selection frugal = select_within(Workspace(nullptr, 0), call, options, missed);
    launcher_.launch(frugal.plan, launch_of(call, options), room);
  } catch (const LaunchDeclined&) {
    if (!call.problem().use.empty()) throw;
    launcher_.launch(general_plan(call.problem()), launch_of(call, options), room);
  }
}

PlanPtr Planner::general_plan(const Problem& problem) {
  const std::scoped_lock lock(general_mutex_);
  PlanPtr& plan = general_[problem.op];
  if (!plan && !store_.frozen()) plan = builder_.build_general(problem);
  if (!plan || !plan->candidate().allowed_by(problem.use)) {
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
  if (recorder_) recorder_->note(envelope);
  PrepareTuning tune;
  if (const Tuning tuning = tuning_for(options);
      tuning != Tuning::off && !capturing(providers_.device(), options.stream)) {
    tune = [this, tuning, rules = rules_for(tuning, options)](
               const Subject& subject, const PlanPtr& current, std::uint64_t& bytes) {
      if (tuning == Tuning::exhaustive) return tuner_.tune_now(subject, current, rules);
      // Checking every bucket's candidates would take long, so each waits for its first call.
      if (!subject.rounding) bytes = std::max(bytes, tuner_.enlist(subject, current, rules));
      return store_.cache().peek(Key::exact(subject.problem).view()).as(subject.role());
    };
  }
  auto preparation = preparer_.prepare(std::move(envelope), options.workspace, cache, tune);
  if (!options.workspace.given) {
    launcher_.reserve(options.stream, preparation->aligned_workspace_bytes);
  }
  return preparation;
}

LoadResult Planner::load(std::span<const std::byte> bytes, std::string_view subject) {
  if (selector_.deterministic()) {
    fail(ErrorCode::unsupported, "load",
         "a deterministic context follows only the plan_file that it was created with");
  }
  return archive_.load(bytes, subject);
}

const Archive& Planner::settled_archive() {
  wait();
  return archive_;
}

void Planner::wait() {
  launcher_.worker().wait();
  tuner_.conclude_all();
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
  tuner_.clear();
}

void Planner::clear() {
  tuner_.clear();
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
          .trials = counters_.trials.read(),
          .evictions = census.evictions,
          .entries = census.entries,
          .pinned = census.pinned,
          .failed_builds = counters_.failed_builds.read(),
          .workspace_bytes = launcher_.workspace_bytes(),
          .wrong_candidates = counters_.wrong_candidates.read(),
          .restored = counters_.restored.read(),
          .stale_decisions = counters_.stale_decisions.read()};
}

}  // namespace hotplan::impl
