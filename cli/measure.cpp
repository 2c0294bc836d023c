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

enum class Pick : std::uint8_t { largest, smallest, drawn };

class LineRun {
 public:
  LineRun(Context& context, const Envelope& envelope, const MeasureOptions& options)
      : context_(context),
        envelope_(envelope),
        strategy_(options.strategy),
        sample_(context, envelope, options.seed),
        problem_(envelope.largest()) {}

  bool fixed() const { return envelope_.fixed(); }
  void select(Pick pick, std::uint64_t seed) {
    problem_ = pick == Pick::drawn     ? envelope_.draw(seed)
               : pick == Pick::largest ? envelope_.largest()
                                       : envelope_.smallest();
    options_ = call_options(problem_, strategy_);
    sample_.select(problem_);
  }
  void run() { sample_.run(context_, options_); }
  void synchronize() { sample_.synchronize(); }
  CheckResult check() { return sample_.check(context_, options_); }
  double flops() const { return problem_.flops(); }
  std::string selected() const { return problem_.line(); }

 private:
  Context& context_;
  const Envelope& envelope_;
  std::string_view strategy_;
  Sample sample_;
  Problem problem_;
  CallOptions options_;
};

class GraphRun {
 public:
  GraphRun(const Program& program, const GraphWork& work, std::uint64_t seed)
      : sizes_(work.graph.sizes()), sample_(program, seed) {
    for (const auto& [name, value] : work.scalars) sample_.bindings().set_scalar(name, value);
  }

  bool fixed() const {
    return std::ranges::all_of(sizes_,
                               [](const GraphSize& size) { return size.least == size.most; });
  }
  void select(Pick pick, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    selected_ = "the graph";
    for (const auto& [name, least, most] : sizes_) {
      const auto drawn = least + static_cast<std::int64_t>(
                                     random() % static_cast<std::uint64_t>(most - least + 1));
      const std::int64_t value = pick == Pick::drawn ? drawn : pick == Pick::largest ? most : least;
      sample_.bindings().set_size(name, value);
      selected_.append(" ").append(name).append("=").append(std::to_string(value));
    }
  }
  void run() { sample_.run(); }
  void synchronize() { sample_.synchronize(); }
  CheckResult check() { return sample_.check(); }
  double flops() const { return sample_.flops(); }
  std::string selected() const { return selected_; }

 private:
  std::vector<GraphSize> sizes_;
  ProgramSample sample_;
  std::string selected_;
};

template <class Run>
void time_calls(Run& run, const MeasureOptions& options, Progress& progress, Measurement& result) {
  std::vector<double> host(options.calls);
  std::vector<double> done(options.calls);
  std::mt19937_64 seeds(options.seed);
  for (std::size_t call = 0; call < options.calls; ++call) {
    progress.update("calling", call, options.calls);
    run.select(Pick::drawn, seeds());
    const auto start = Clock::now();
    run.run();
    const auto returned = Clock::now();
    run.synchronize();
    done[call] = microseconds(Clock::now() - start);
    host[call] = microseconds(returned - start);
    result.flops += run.flops();
  }
  result.host = summarize(std::move(host));
  result.done = summarize(std::move(done));
}

template <class Run>
void check_results(Run& run, const MeasureOptions& options, Progress& progress,
                   Measurement& result) {
  const std::size_t count = run.fixed() ? 1 : 2 + kCheckedDraws;
  std::mt19937_64 seeds(options.seed);
  for (std::size_t i = 0; i < count && result.failure.empty(); ++i) {
    progress.update("checking", i, count);
    run.select(i == 0 ? Pick::largest : i == 1 ? Pick::smallest : Pick::drawn, i < 2 ? 0 : seeds());
    const CheckResult check = run.check();
    result.compared += check.compared;
    result.worst_error = std::max(result.worst_error, check.worst_error);
    if (!check.failure.empty()) result.failure = run.selected() + ": " + check.failure;
  }
}

CacheCounts counts_between(const Stats& before, const Stats& after) {
  CacheCounts counts{};
  std::ranges::transform(kCacheCounters, counts.begin(), [&](const auto& named) {
    const auto counter = named.second;
    return after.*counter - (counter == &Stats::entries ? 0 : before.*counter);
  });
  return counts;
}

/// Timing comes first, or the checks would have made the plans.
template <class Run>
void time_and_check(const Context& context, const Stats& at_start, Run& run,
                    const MeasureOptions& options, Progress& progress, Measurement& result) {
  const Stats before = context.stats();
  time_calls(run, options, progress, result);
  const Stats after = context.stats();
  result.cache = counts_between(before, after);
  result.cache_with_prepare = counts_between(at_start, after);
  if (!options.no_check) check_results(run, options, progress, result);
}

}  // namespace

Measurement measure(Context& context, const Envelope& envelope, const MeasureOptions& options,
                    Progress& progress) {
  progress.update("making inputs");
  LineRun run(context, envelope, options);
  Measurement result;
  const Stats at_start = context.stats();
  Prepared prepared;
  if (options.prepare) {
    progress.update("preparing");
    const auto start = Clock::now();
    prepared = context.prepare(envelope);
    result.prepared = true;
    result.prepare_ms = microseconds(Clock::now() - start) / 1000;
  }
  time_and_check(context, at_start, run, options, progress, result);
  return result;
}

Measurement measure(Context& context, const GraphWork& work, const MeasureOptions& options,
                    Progress& progress) {
  Measurement result;
  const Stats at_start = context.stats();
  progress.update("compiling");
  const auto start = Clock::now();
  const Program program = context.compile(work.graph);
  result.prepared = true;
  result.prepare_ms = microseconds(Clock::now() - start) / 1000;
  progress.update("making inputs");
  GraphRun run(program, work, options.seed);
  time_and_check(context, at_start, run, options, progress, result);
  return result;
}

}  // namespace hotplan::cli
