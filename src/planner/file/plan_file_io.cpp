#include "planner/file/plan_file_io.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/fail.hpp"
#include "core/line.hpp"
#include "core/log.hpp"
#include "planner/file/format.hpp"

namespace hotplan::impl {
namespace {

constexpr std::size_t kMostForeign = 100'000;

void sort_by_line(std::vector<EntryPtr>& entries) {
  std::ranges::stable_sort(
      entries, {}, [](const EntryPtr& entry) { return std::tie(entry->line, entry->role); });
}

/// The problem of the same call with `tf32`, if release 1.0 did not tell the two apart.
std::optional<Problem> with_ignorable_tf32(Problem problem) {
  const int slot = problem.schema->tf32_option;
  if (slot == kNoSlot || !problem.schema->options[slot].ignorable || problem.options[slot] != 0) {
    return std::nullopt;
  }
  problem.options[slot] = 1;
  finish(problem);
  return problem.options[slot] != 0 ? std::optional(problem) : std::nullopt;
}

/// Keeps the best of the entries that compete, in the place of the first.
class Merger {
 public:
  /// Entries that this context can use compete across providers; the others only within an origin.
  void add(const EntryPtr& entry, bool foreign) {
    if (!entry->fits_its_role()) return;
    std::string identity = entry->line + (entry->role == Role::own ? "\no" : "\nc");
    if (foreign) {
      identity += fmt::format("\n{}\n{}\n{}", entry->device_model, entry->candidate.provider,
                              entry->provider_version);
    }
    const auto [place, added] = places_.try_emplace(std::move(identity), rows_.size());
    if (added) {
      rows_.push_back({entry, foreign});
    } else if (entry->supersedes(*rows_[place->second].entry)) {
      rows_[place->second].entry = entry;
    }
  }

  /// Past a limit, the foreign entries that came first make room.
  std::vector<EntryPtr> take() const {
    auto foreign = static_cast<std::size_t>(std::ranges::count(rows_, true, &Row::foreign));
    std::size_t count = rows_.size();
    std::size_t bytes = 0;
    for (const Row& row : rows_) bytes += size_bound(*row.entry);
    std::vector<EntryPtr> entries;
    for (const Row& row : rows_) {
      if (row.foreign &&
          (foreign > kMostForeign || count > kMaxPlanEntries || bytes > kMaxPlanFileBytes)) {
        --foreign;
        --count;
        bytes -= size_bound(*row.entry);
      } else {
        entries.push_back(row.entry);
      }
    }
    if (count < rows_.size()) {
      log(LogLevel::warning,
          "{} plan entries of other devices or versions are dropped, past a limit",
          rows_.size() - count);
    }
    return entries;
  }

 private:
  struct Row {
    EntryPtr entry;
    bool foreign;
  };

  std::vector<Row> rows_;
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace

PlanFileIo::PlanFileIo(const ProviderSet& providers, PlanStore& store, Decisions& decisions)
    : providers_(providers),
      store_(store),
      decisions_(decisions),
      device_model_(providers.device().model()) {}

std::optional<Problem> PlanFileIo::problem_of_own(const PlanEntry& entry,
                                                  std::string* why_not) const {
  const auto foreign = [&]<class... Args>(fmt::format_string<const Args&...> why,
                                          const Args&... args) {
    if (why_not != nullptr) *why_not = fmt::format(why, args...);
    return std::nullopt;
  };
  if (entry.device_model != device_model_) {
    return foreign("is for '{}', but this device is '{}'", entry.device_model, device_model_);
  }
  const std::string& name = entry.candidate.provider;
  const auto providers = providers_.providers();
  const auto provider = std::ranges::find(providers, name, &Provider::name);
  if (provider == providers.end())
    return foreign("needs the provider {}, which is not in use", name);
  if ((*provider)->version() != entry.provider_version) {
    return foreign("is for version '{}' of {}, but this is '{}'", entry.provider_version, name,
                   (*provider)->version());
  }
  try {
    std::optional<Problem> problem = parse_problem(entry.line);
    const bool usable = !problem->empty() && entry.candidate.allowed_by(problem->use) &&
                        (*provider)->objection(*problem).empty();
    if (usable) return problem;
    return foreign("is for a problem that {} does not take: {}", name, entry.line);
  } catch (const Error& error) {
    return foreign("is for a problem that this release does not know: {}", error.what());
  }
}

void PlanFileIo::warn_that_none_applies(const PlanEntry& first, const LoadResult& result,
                                        std::string_view subject) {
  std::string reason;
  problem_of_own(first, &reason);
  {
    // An engine loads a file for each of its plugins, and they all have the same reason.
    const std::scoped_lock lock(foreign_mutex_);
    if (std::exchange(last_warning_, reason) == reason && result.damaged == 0) return;
  }
  log(LogLevel::warning, "{}: none of its {} entries applies{}. The first {}", subject,
      result.foreign,
      result.damaged == 0 ? "" : fmt::format(", and {} more are damaged", result.damaged), reason);
}

LoadResult PlanFileIo::load(std::span<const std::byte> bytes, std::string_view subject) {
  const PlanFile file = decode_plan_file(bytes, subject);
  LoadResult result{.damaged = file.damaged};
  const bool any_cached = store_.cache().counts().entries != 0;
  const auto adopt = [&](const Problem& problem, const EntryPtr& entry) {
    if (decisions_.add(problem, {entry}, false) && any_cached) store_.follow(problem, entry);
  };
  std::vector<EntryPtr> foreign;
  for (const EntryPtr& entry : file.entries) {
    const std::optional<Problem> problem = problem_of_own(*entry);
    if (!problem) {
      foreign.push_back(entry);
      continue;
    }
    ++result.loaded;
    adopt(*problem, entry);
    if (entry->knows_ignorable_options) continue;
    if (const std::optional<Problem> with_tf32 = with_ignorable_tf32(*problem)) {
      auto twin = std::make_shared<PlanEntry>(*entry);
      twin->line = to_line(*with_tf32);
      adopt(*with_tf32, twin);
    }
  }
  result.foreign = foreign.size();
  if (!foreign.empty()) {
    const std::scoped_lock lock(foreign_mutex_);
    Merger merger;
    for (const EntryPtr& entry : foreign_) merger.add(entry, true);
    for (const EntryPtr& entry : foreign) merger.add(entry, true);
    foreign_ = merger.take();
  }
  const bool useless = result.loaded == 0 && !foreign.empty();
  if (useless) warn_that_none_applies(*foreign.front(), result, subject);
  log(result.damaged == 0 || useless ? LogLevel::info : LogLevel::warning,
      "{}: {} entries loaded, {} of other devices or versions, {} damaged", subject, result.loaded,
      result.foreign, result.damaged);
  return result;
}

PlanEntry PlanFileIo::describe(const Problem& problem, Role role,
                               const Candidate& candidate) const {
  return {.line = to_line(problem),
          .role = role,
          .candidate = candidate,
          .provider_version = providers_.named(candidate.provider).version(),
          .device_model = device_model_};
}

PlanEntry PlanFileIo::describe(const Problem& problem, Role role, const Plan& plan) const {
  PlanEntry entry = describe(problem, role, plan.candidate());
  // A shape-agnostic plan is quick to build, and may have been built for another problem.
  if (plan.candidate().reach == Reach::family) return entry;
  try {
    const DeviceScope scope(providers_.device(), "hotplan save");
    entry.plan = plan.serialize();
  } catch (const Error& error) {
    log(LogLevel::warning, "only the name of {} is saved for {}: {}", plan.candidate().full_name(),
        entry.line, error.what());
  }
  return entry;
}

EntryPtr PlanFileIo::entry_for(KeyView key, const Plans& plans, Role role) const {
  const PlanPtr& plan = plans.as(role);
  EntryPtr decided = decisions_.find(key, role);
  if (decided && decisions_.found_wrong(key, decided->candidate)) return nullptr;
  const Problem problem = problem_of(key);
  const std::vector<SavedSpacing> rounding = role == Role::cover && plans.rounding()
                                                 ? to_saved(*problem.schema, *plans.rounding())
                                                 : std::vector<SavedSpacing>();
  if (decided && plan && decided->candidate.same_as(plan->candidate())) {
    PlanEntry completed = *decided;
    if (completed.plan.empty()) completed.plan = describe(problem, role, *plan).plan;
    if (completed.rounding.empty()) completed.rounding = rounding;
    return std::make_shared<const PlanEntry>(std::move(completed));
  }
  const Candidate* const candidate =
      plan ? &plan->candidate() : (role == Role::cover ? plans.stand_in() : nullptr);
  // The cover's entry stands for the problem's own plan too, unless there is another.
  if (candidate == nullptr || !plans.saved() || (role == Role::own && plan == plans.cover()) ||
      decisions_.found_wrong_in_family(problem, *candidate) ||
      (decided && (decided->tuned || decided->candidate.grade <= candidate->grade))) {
    return decided;
  }
  PlanEntry entry = plan ? describe(problem, role, *plan) : describe(problem, role, *candidate);
  entry.settled = plans.settled() && plan == plans.own();
  entry.rounding = rounding;
  return std::make_shared<const PlanEntry>(std::move(entry));
}

void PlanFileIo::add_entries(KeyView key, std::vector<EntryPtr>& entries) const {
  const Plans plans = store_.cache().peek(key);
  for (const Role role : {Role::own, Role::cover}) {
    if (EntryPtr entry = entry_for(key, plans, role)) entries.push_back(std::move(entry));
  }
}

std::vector<EntryPtr> PlanFileIo::all_entries() const {
  std::vector<EntryPtr> entries;
  for (const StoredKey& key : store_.cache().keys()) add_entries(key.view(), entries);
  for (const auto& [key, entry] : decisions_.all()) {
    if (!decisions_.found_wrong(key.view(), entry->candidate)) entries.push_back(entry);
  }
  sort_by_line(entries);
  return entries;
}

std::vector<EntryPtr> PlanFileIo::merged(const std::vector<EntryPtr>& theirs,
                                         const std::vector<EntryPtr>& ours) const {
  Merger merger;
  for (const EntryPtr& entry : theirs) {
    const std::optional<Problem> problem = problem_of_own(*entry);
    const bool unusable =
        problem && (decisions_.retracted(*entry) ||
                    decisions_.found_wrong(Key::exact(*problem).view(), entry->candidate));
    if (!unusable) merger.add(entry, !problem);
  }
  {
    const std::scoped_lock lock(foreign_mutex_);
    for (const EntryPtr& entry : foreign_) merger.add(entry, true);
  }
  for (const EntryPtr& entry : ours) merger.add(entry, false);
  return merger.take();
}

void PlanFileIo::save(std::string_view path) const {
  const std::vector<EntryPtr> ours = all_entries();
  update_file(path, kMaxPlanFileBytes, [&](const std::optional<FileBytes>& old) {
    return encode_plan_file(
        merged(old ? decode_plan_file(*old, path).entries : std::vector<EntryPtr>(), ours), path);
  });
}

FileBytes PlanFileIo::save() const { return encode_plan_file(merged({}, all_entries()), "save"); }

FileBytes PlanFileIo::save(std::span<const StoredKey> keys) const {
  std::vector<EntryPtr> entries;
  for (const StoredKey& key : keys) add_entries(key.view(), entries);
  sort_by_line(entries);
  Merger merger;
  for (const EntryPtr& entry : entries) merger.add(entry, false);
  return encode_plan_file(merger.take(), "serialize");
}

}  // namespace hotplan::impl
