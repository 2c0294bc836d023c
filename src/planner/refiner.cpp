#include "planner/refiner.hpp"

#include "core/line.hpp"
#include "core/log.hpp"

namespace hotplan::impl {
namespace {

std::uint64_t bucket_hot_key(const Problem& problem, KeyView family, const Rounding* rounding) {
  Sizes rounded;
  for (int slot = 0; slot < problem.size_count; ++slot) {
    Spacing spacing;
    if (rounding != nullptr) {
      spacing.level = std::min(spacing.level, (*rounding)[slot].spacing.value_or(spacing).level);
    }
    rounded[slot] = spacing.round_up(problem.sizes[slot]);
  }
  return hash_bytes(std::as_bytes(std::span(rounded).first(problem.size_count)), family.hash);
}

}  // namespace

template <class Job>
void Refiner::submit(std::uint64_t hot_key, Job job) {
  const bool queued = worker_.submit([this, hot_key, job = std::move(job)] {
    if (job()) hot_.forget(hot_key);
  });
  if (!queued) hot_.forget(hot_key);
}

void Refiner::note_problem(const Problem& problem, KeyView key, Grade grade) {
  if (!hot_.note(key.hash, HotTable::Clock::now())) return;
  submit(key.hash, [this, problem, grade] {
    return refine(problem, {.goal = Goal::best, .to_beat = grade});
  });
}

void Refiner::restore(const Problem& problem, KeyView key) {
  // A key apart from note_problem()'s, which reports a key only once and may have done so before
  // the decision was loaded.
  const std::uint64_t hot_key = ~key.hash;
  if (!hot_.note(hot_key, HotTable::Clock::now(), true)) return;
  submit(hot_key, [this, problem] { return refine(problem, {.goal = Goal::best}); });
}

void Refiner::note_bucket(const Problem& problem, KeyView family, const Rounding* rounding,
                          Grade grade, std::uint32_t also_varying) {
  const std::uint64_t hot_key = bucket_hot_key(problem, family, rounding);
  if (!hot_.note(hot_key, HotTable::Clock::now())) return;
  const std::optional<Rounding> chosen =
      rounding != nullptr ? *rounding : store_.families().learn(family, problem, also_varying);
  if (!chosen) return;
  if (const auto bucket = bucket_of(problem, *chosen)) {
    submit(hot_key, [this, problem = *bucket, used = *chosen, grade] {
      return refine(problem, {.goal = Goal::cover, .to_beat = grade, .rounding = &used});
    });
  }
}

bool Refiner::refine(const Problem& problem, BuildOrder order) {
  order.preload = true;
  const Key key = Key::exact(problem);
  if (!store_.cache().has_room_sparing_covers(key.view())) return true;
  const auto pick = [&](const Plans& plans) {
    return order.goal == Goal::best ? plans.own() : plans.cover();
  };
  const PlanPtr before = pick(store_.cache().peek(key.view()));
  const auto plans = store_.acquire(problem, order, Admission::sparing_covers);
  const PlanPtr after = plans ? pick(*plans) : nullptr;
  if (!after || after == before) return false;
  counters_.refinements.add();
  if (logs(LogLevel::info)) {
    log(LogLevel::info, "refined {} to {}", to_line(problem), after->candidate().full_name());
  }
  return true;  // If the entry is evicted, it can get hot again.
}

}  // namespace hotplan::impl
