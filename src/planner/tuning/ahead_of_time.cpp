// Tuning a workload ahead of time.
#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/line.hpp"
#include "planner/planner.hpp"
#include "planner/tuning/workload.hpp"

namespace hotplan::impl {
namespace {

void describe(const PlanEntry& entry, const std::vector<Remark>& remarks, TuneResult& result) {
  result.after = entry.candidate.full_name();
  result.seconds_after = entry.seconds;
  // A wrong default has no timing.
  if (!entry.timings.empty() &&
      (result.before.empty() || result.before == entry.timings.front().candidate)) {
    result.before = entry.timings.front().candidate;
    result.seconds_before = entry.timings.front().seconds;
  }
  for (const Remark& remark : remarks) {
    if (!remark.wrong && remark.candidate != result.after) continue;
    result.note +=
        fmt::format("{}{}: {}", result.note.empty() ? "" : "; ", remark.candidate, remark.text);
  }
}

}  // namespace

void Planner::tune(std::span<const Task> tasks, const detail::PackedTuneOptions& options,
                   const std::function<bool(const TuneResult&)>& report) {
  if (options.share >= options.share_count) {
    reject("tune", "share is {}, but there are {} shares", options.share, options.share_count);
  }
  if (!determinism_.allows_new_decisions() || store_.frozen()) {
    fail(ErrorCode::unsupported, "tune", "the context is {}",
         store_.frozen() ? "frozen" : "deterministic");
  }
  const TuningLimits limits = limits_for(Tuning::exhaustive, detail::pack(CallOptions()));
  const std::size_t count = options.share < tasks.size()
                                ? ((tasks.size() - options.share - 1) / options.share_count) + 1
                                : 0;
  for (std::size_t index = 0; index < count; ++index) {
    stop_if_interrupted("tune");
    const Task& task = tasks[options.share + (index * options.share_count)];
    const TuningTarget target{problem_of(task.key.view()),
                              task.rounding ? std::optional(*task.rounding) : std::nullopt};
    const auto decision = [&] { return decisions_.find(task.key.view(), target.role()); };
    TuneResult result{.index = index,
                      .count = count,
                      .workload_index = task.workload_index,
                      .line = to_line(target.problem),
                      .bucket = task.rounding != nullptr};
    const EntryPtr earlier = decision();
    result.already_tuned = earlier && earlier->tuned;
    if (!result.already_tuned) {
      const DeviceScope scope(providers_.device(), "hotplan tune");
      const BuildOrder order{.goal = task.rounding ? Goal::cover : Goal::best,
                             .preload = true,
                             .rounding = task.rounding.get()};
      const auto plans = store_.acquire(target.problem, order, Admission::ordinary);
      if (const PlanPtr current = plans ? plans->as(target.role()) : nullptr) {
        result.before = result.after = current->candidate().full_name();
        tuner_.tune_now(target, current, limits);
      } else {
        result.note = "no candidate serves a whole bucket";
      }
    }
    if (const EntryPtr entry = decision()) {
      describe(*entry, decisions_.remarks(task.key.view(), target.role()), result);
    }
    if (result.before.empty()) result.before = result.after;
    if (!report(result)) return;
  }
}

}  // namespace hotplan::impl
