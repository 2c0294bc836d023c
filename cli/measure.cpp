#include "measure.hpp"

#include <hotplan/sample.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

namespace hotplan::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Checked besides the envelope's two ends.
constexpr std::size_t kCheckedDraws = 3;

double microseconds(Clock::duration span) {
  return std::chrono::duration<double, std::micro>(span).count();
}

Latency summarize(std::vector<double> times) {
  const double first = times.front();
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  times.erase(times.begin());
  std::ranges::sort(times);
  const auto percentile = [&](std::size_t p) { return times[(times.size() * p + 99) / 100 - 1]; };
  return {first, percentile(50), percentile(99), times.back(), total};
}

CallOptions call_options(const Problem& problem, std::string_view strategy) {
  if (strategy == kPlanEveryCall) return {.cache = false};
  if (strategy != kPlanPerShape) return {};
  // With a tag of its own, a shape is the only one of its family, so it gets an exact plan.
  return {.tag = static_cast<std::int64_t>(std::hash<std::string>{}(problem.line()) >> 1)};
}

class LineRun {
 public:
  LineRun(Context& context, const Envelope& envelope, const MeasureOptions& options,
          Progress& progress)
      : context_(context),
        envelope_(envelope),
        options_(options),
        progress_(progress),
        sample_(context, envelope, options.seed) {}

  void time_calls(Measurement& result) {
    std::vector<double> host(options_.calls);
    std::vector<double> done(options_.calls);
    std::mt19937_64 seeds(options_.seed);
    result.before = context_.stats();
    for (std::size_t call = 0; call < options_.calls; ++call) {
      progress_.update("calling", call, options_.calls);
      const Problem problem = envelope_.draw(seeds());
      const CallOptions options = call_options(problem, options_.strategy);
      sample_.select(problem);
      const auto start = Clock::now();
      sample_.run(context_, options);
      const auto returned = Clock::now();
      sample_.synchronize();
      done[call] = microseconds(Clock::now() - start);
      host[call] = microseconds(returned - start);
      result.flops += problem.flops();
    }
    result.after = context_.stats();
    result.host = summarize(std::move(host));
    result.done = summarize(std::move(done));
  }

  void check_results(Measurement& result) {
    std::vector<Problem> problems{envelope_.largest()};
    if (!envelope_.fixed()) {
      problems.push_back(envelope_.smallest());
      std::mt19937_64 seeds(options_.seed);
      for (std::size_t i = 0; i < kCheckedDraws; ++i) problems.push_back(envelope_.draw(seeds()));
    }
    for (std::size_t i = 0; i < problems.size() && result.failure.empty(); ++i) {
      progress_.update("checking", i, problems.size());
      sample_.select(problems[i]);
      const CheckResult check =
          sample_.check(context_, call_options(problems[i], options_.strategy));
      result.compared += check.compared;
      result.worst_error = std::max(result.worst_error, check.worst);
      if (!check.failure.empty()) result.failure = problems[i].line() + ": " + check.failure;
    }
  }

 private:
  Context& context_;
  const Envelope& envelope_;
  const MeasureOptions& options_;
  Progress& progress_;
  Sample sample_;
};

}  // namespace

Measurement measure(Context& context, const Envelope& envelope, const MeasureOptions& options,
                    Progress& progress) {
  progress.update("making inputs");
  LineRun run(context, envelope, options, progress);
  Measurement result;
  result.at_start = context.stats();
  Prepared prepared;
  if (options.prepare) {
    progress.update("preparing");
    const auto start = Clock::now();
    prepared = context.prepare(envelope);
    result.prepare_ms = microseconds(Clock::now() - start) / 1000;
  }
  // Timing comes first, or the checks would have made the plans.
  run.time_calls(result);
  if (!options.no_check) run.check_results(result);
  return result;
}

}  // namespace hotplan::cli
