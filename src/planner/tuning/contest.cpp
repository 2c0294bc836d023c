#include "planner/tuning/contest.hpp"

#include <algorithm>

namespace hotplan::impl {
namespace {

constexpr std::size_t kRounds = 8;
constexpr std::size_t kLeastSamples = 5;
/// Calls that a plan may be unable to take before it loses its remaining turns.
constexpr int kPatience = 16;
constexpr double kMargin = 0.02;
constexpr double kHopeless = 1.5;

double median(const std::vector<double>& ascending) { return ascending[ascending.size() / 2]; }

/// By the margin, and with ranges that do not overlap but for one outlier on each side.
bool clearly_faster(const std::vector<double>& one, const std::vector<double>& other) {
  return one.size() >= kLeastSamples && other.size() >= kLeastSamples &&
         median(one) < (1 - kMargin) * median(other) && one.end()[-2] < other[1];
}

}  // namespace

Contest::Contest(Device& device, std::vector<PlanPtr> plans) {
  for (PlanPtr& plan : plans) contenders_.push_back({std::move(plan)});
  for (std::size_t round = 0; round < kRounds; ++round) {
    for (std::size_t turn = 0; turn < contenders_.size(); ++turn) {
      laps_.emplace_back(device, (round + turn) % contenders_.size());
    }
  }
}

Contest::Lap* Contest::begin(const Room& room, const Problem* covered) {
  const std::scoped_lock lock(mutex_);
  while (begun_ < laps_.size() && contenders_[laps_[begun_].contender].retired) ++begun_;
  if (begun_ == laps_.size()) return nullptr;
  Contender& contender = contenders_[laps_[begun_].contender];
  if (!room.fits(*contender.plan) || (covered != nullptr && !contender.plan->accepts(*covered))) {
    contender.retired = ++contender.passed_over >= kPatience;
    return nullptr;
  }
  contender.passed_over = 0;
  ++under_way_;
  return &laps_[begun_++];
}

void Contest::end(Lap& lap, double weight) {
  const std::scoped_lock lock(mutex_);
  --under_way_;
  lap.weight = weight;
  if (weight > 0) last_timed_ = &lap;
}

void Contest::disqualify(const Lap& lap) {
  const std::scoped_lock lock(mutex_);
  contenders_[lap.contender].retired = contenders_[lap.contender].disqualified = true;
}

std::vector<double> Contest::samples_of(std::size_t contender) const {
  std::vector<double> samples;
  if (contenders_[contender].disqualified) return samples;
  for (const Lap& lap : laps_) {
    if (lap.contender == contender && lap.weight > 0) {
      samples.push_back(lap.watch.seconds() * lap.weight);
    }
  }
  if (!samples.empty()) samples.erase(samples.begin());
  std::ranges::sort(samples);
  return samples;
}

void Contest::drop_the_hopeless() {
  const std::scoped_lock lock(mutex_);
  if (begun_ < 3 * contenders_.size() || begun_ % contenders_.size() != 0) return;
  const std::vector<double> defaults = samples_of(0);
  for (std::size_t other = 1; !defaults.empty() && other < contenders_.size(); ++other) {
    const std::vector<double> samples = samples_of(other);
    contenders_[other].retired |=
        !samples.empty() && samples.front() > kHopeless * median(defaults);
  }
}

bool Contest::over() const {
  const std::scoped_lock lock(mutex_);
  return begun_ == laps_.size() && under_way_ == 0;
}

bool Contest::seems_timed() const {
  return over() && (last_timed_ == nullptr || last_timed_->watch.stopped());
}

std::optional<std::vector<Standing>> Contest::standings() const {
  const auto running = [](const Lap& lap) { return lap.weight > 0 && !lap.watch.stopped(); };
  // Nothing changes once it is over, so calls need not wait for the timers to be read.
  if (!over() || std::ranges::any_of(laps_, running)) return std::nullopt;
  const std::vector<double> defaults = samples_of(0);
  std::vector<Standing> standings;
  for (std::size_t contender = 0; contender < contenders_.size(); ++contender) {
    const std::vector<double> samples = samples_of(contender);
    standings.push_back({contenders_[contender].plan, samples.empty() ? 0 : median(samples),
                         clearly_faster(samples, defaults)});
  }
  return standings;
}

}  // namespace hotplan::impl
