// Usage: gpu_soak [CALLS]
// Eight threads on eight streams share one small, tuning context, and for their calls from C a
// second one and a cuTENSOR handle. Every result is checked, and neither host nor device memory may
// still grow in the second half.
#include <hotplan/hotplan.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <exception>
#include <fstream>
#include <future>
#include <list>
#include <memory>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "common/cuda/stream.hpp"
#include "soak/replays.hpp"
#include "support/c_caller.hpp"
#include "support/small_envelopes.hpp"

namespace hotplan::gpu_support {
namespace {

constexpr int kThreads = 8;
constexpr std::size_t kCapacity = 16;
constexpr int kReadings = 20;
constexpr int kSkipped = 77;

struct Progress {
  std::int64_t goal = 0;
  std::atomic<std::int64_t> calls = 0;
  std::atomic<std::int64_t> captures = 0;
  std::atomic<std::int64_t> replays = 0;
  std::atomic<bool> failed = false;

  bool over() const { return failed || calls >= goal; }
};

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

auto managed_memory() {
  void* memory = nullptr;
  cuda::check(cudaMallocManaged(&memory, sizeof(test::CCaller::Memory)), "cudaMallocManaged");
  return std::static_pointer_cast<test::CCaller::Memory>(std::shared_ptr<void>(memory, cudaFree));
}

class Caller {
 public:
  Caller(const Context& context, const test::CLibraries& libraries, unsigned seed)
      : context_(context),
        random_(seed),
        replays_(stream_.get(), seed),
        from_c_(libraries, *managed_, seed, stream_.get(), [this] {
          cuda::check(cudaStreamSynchronize(stream_.get()), "waiting for a call from C");
        }) {
    for (const char* line : test::kSmallEnvelopes)
      samples_.emplace_back(context, Envelope(line), seed);
  }

  void run(Progress& progress) try {
    for (std::int64_t round = 0; !progress.over(); ++round) {
      if (round % 8 == 0) {
        replays_.capture(context_);
        ++progress.captures;
      }
      if (round % 4 == 0) require(from_c_.take_turn(), "a call from C ran out of memory");
      repeat_a_problem(progress);
      replays_.replay();
      ++progress.replays;
    }
  } catch (...) {
    progress.failed = true;
    throw;
  }

 private:
  /// Mostly a few times, and now and then long enough to be tuned.
  void repeat_a_problem(Progress& progress) {
    const std::size_t kind = random_() % test::kSmallEnvelopes.size();
    const Problem problem = Envelope(test::kSmallEnvelopes[kind]).draw(random_());
    samples_[kind].select(problem);
    const std::uint64_t most = random_() % 8 == 0 ? 200 : 8;
    for (std::uint64_t left = 1 + (random_() % most); left > 0; --left, ++progress.calls) {
      const CheckResult result = samples_[kind].check(context_, {.stream = stream_.get()});
      if (!result.failure.empty()) throw std::runtime_error(problem.line() + ": " + result.failure);
    }
  }

  Context context_;
  std::mt19937 random_;
  cuda::PrivateStream stream_;
  std::vector<Sample> samples_;
  Replays replays_;
  std::shared_ptr<test::CCaller::Memory> managed_ = managed_memory();
  test::CCaller from_c_;
};

/// In MiB.
struct Memory {
  double host;
  double device;
};

Memory memory_in_use() {
  double pages = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  std::size_t free = 0;
  std::size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return {resident * getpagesize() / 0x1p20, static_cast<double>(total - free) / 0x1p20};
}

std::vector<Memory> watch(const Context& context, const Progress& progress) {
  std::vector<Memory> readings;
  std::printf("%9s%10s%12s%9s\n", "calls", "host MiB", "device MiB", "entries");
  while (!progress.failed && readings.size() < kReadings) {
    if (progress.calls * kReadings < progress.goal * (std::ssize(readings) + 1)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      continue;
    }
    const Memory memory = readings.emplace_back(memory_in_use());
    std::printf("%9" PRId64 "%10.1f%12.0f%9" PRIu64 "\n", progress.calls.load(), memory.host,
                memory.device, context.stats().entries);
  }
  return readings;
}

/// Live graphs come and go with their workspaces, so the last quarter's least is held to the
/// first half's most.
void require_level(std::span<const Memory> readings, double Memory::* kind, const char* name) {
  // The replays' own contexts fill their caches throughout, by about 4 MiB in a million calls.
  constexpr double kSlack = 16;
  const double early = std::ranges::max(readings.first(kReadings / 2), {}, kind).*kind;
  const double late = std::ranges::min(readings.last(kReadings / 4), {}, kind).*kind;
  require(late <= early + kSlack, std::string(name) + " memory keeps growing");
}

void soak(std::int64_t calls) {
  const test::CLibraries libraries("cuda");
  Context context({.device = "cuda", .capacity = kCapacity, .tuning = Tuning::incremental});
  Progress progress{.goal = calls};
  std::list<Caller> callers;
  for (unsigned seed = 0; seed < kThreads; ++seed) callers.emplace_back(context, libraries, seed);
  std::vector<std::future<void>> running;
  running.reserve(kThreads);
  for (Caller& caller : callers) {
    running.push_back(std::async(std::launch::async, [&] { caller.run(progress); }));
  }
  const std::vector<Memory> readings = watch(context, progress);
  for (std::future<void>& thread : running) thread.get();
  context.wait();

  const Stats stats = context.stats();
  std::printf("%" PRId64 " calls, %" PRId64 " captures and %" PRId64 " replays; %" PRIu64
              " builds, %" PRIu64 " evictions, %" PRIu64 " refinements and %" PRIu64 " trials\n",
              progress.calls.load(), progress.captures.load(), progress.replays.load(),
              stats.builds, stats.evictions, stats.refinements, stats.trials);
  require(
      std::cmp_equal(stats.hits + stats.covered + stats.misses, progress.calls + progress.captures),
      "the counters have lost a call");
  require(stats.entries <= kCapacity, "the cache is over its capacity");
  require(stats.evictions > 0 && stats.trials > 0, "nothing was evicted, or nothing tuned");
  require(stats.wrong_candidates == 0, "tuning found a wrong candidate");
  require_level(readings, &Memory::host, "host");
  require_level(readings, &Memory::device, "device");
}

}  // namespace
}  // namespace hotplan::gpu_support

int main(int argc, char** argv) {
  using namespace hotplan;
  if (int gpus = 0; !cuda::succeeded(cudaGetDeviceCount(&gpus)) || gpus == 0) {
    std::puts("no NVIDIA GPU");
    return gpu_support::kSkipped;
  }
  try {
    static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
    gpu_support::soak(argc > 1 ? std::stoll(argv[1]) : 1'000'000);
    return 0;
  } catch (const std::exception& error) {
    std::printf("FAILED: %s\n", error.what());
    return 1;
  }
}
