// What a restart from a plan file saves, and what tuning on real calls costs. The arguments name
// the parts to run: restart and overhead. Without any, both run.
#include <cuda_bf16.h>
#include <hotplan/hotplan.hpp>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "common/cuda/stream.hpp"
#include "fresh_process.hpp"
#include "operands.hpp"
#include "parts.hpp"
#include "statistics.hpp"
#include "timing.hpp"

namespace hotplan::bench {
namespace {

constexpr const char* kStartMode = "--start";
/// Of a head size for which cuDNN is preferred on every GPU.
constexpr const char* kAttention =
    "attention dtype=bf16 heads=32 kv_heads=8 s_q=1024 s_kv=1024 d_qk=120 causal=top_left";

struct Start {
  double until_ready;
  std::uint64_t queries;
  std::uint64_t trials;
};

/// A process that loads the file if it is there, gets a cuDNN plan ready, tunes a gemm, and saves.
Start start_with(const std::string& file) {
  Context context = gpu_context();
  Sample sample(context, Envelope(kAttention));
  Prepared prepared;
  const double until_ready = host_time(nullptr, [&] {
    if (std::filesystem::exists(file)) context.load(file);
    prepared = context.prepare(kAttention);
    sample.run(context);
    sample.synchronize();
  });
  const Prepared product = context.prepare("gemm dtype=bf16 m=33..40 n=4096 k=4096 b=transposed",
                                           {.tuning = Tuning::exhaustive});
  const Stats stats = context.stats();
  if (const std::string failure = sample.check(context).failure; !failure.empty()) {
    throw std::runtime_error(failure);
  }
  context.save(file);
  return {until_ready, stats.queries, stats.trials};
}

void report_restart(Scorecard& card) {
  const std::string file = std::filesystem::temp_directory_path() /
                           ("hotplan-bench-" + std::to_string(getpid()) + ".hotplan");
  std::puts(
      "\nUntil a cuDNN plan has run once, in a fresh process\n           ms  queries  trials");
  const auto run = [&](const char* name) {
    const auto start = in_fresh_process<Start>({kStartMode, file});
    std::printf("%-8s%5.0f%9.0f%8.0f\n", name, start.until_ready / 1e3,
                static_cast<double>(start.queries), static_cast<double>(start.trials));
    return start;
  };
  run("warm-up");  // It reads the libraries from disk, which the others are spared.
  for (const bool driver_cache : {true, false}) {
    // The driver keeps compiled kernels on disk, but not in a new container.
    std::printf("With the driver's kernel cache %s\n", driver_cache ? "warm" : "off");
    setenv("CUDA_CACHE_DISABLE", driver_cache ? "0" : "1", 1);
    std::filesystem::remove(file);
    const Start built = run("built");
    const Start restored = run("restored");
    const std::string what = driver_cache ? "driver's cache warm: " : "driver's cache off: ";
    card.at_most(what + "queries and trials after a restart",
                 static_cast<double>(restored.queries + restored.trials), 0);
    card.at_least(what + "a cuDNN plan is ready sooner by",
                  built.until_ready / restored.until_ready, 10);
  }
  std::filesystem::remove(file);
  std::filesystem::remove(file + ".lock");
}

void report_overhead(Scorecard& card) {
  constexpr std::int64_t kRows = 512;
  constexpr std::int64_t kWidth = 1024;
  constexpr int kProblems = 12;
  constexpr int kCalls = 80;
  const cuda::PrivateStream stream;
  const auto x = random_array<__nv_bfloat16>(kRows * kWidth, 1);
  const auto w = random_array<__nv_bfloat16>(kWidth * kWidth, 2);
  const gpu_support::DeviceArray<__nv_bfloat16> y(kRows * kWidth);
  const GemmArgs args{.a = x.view({kRows, kWidth}),
                      .b = w.view({kWidth, kWidth}).transposed(),
                      .out = y.view({kRows, kWidth})};
  Context tuning({.device = "cuda:0", .tuning = Tuning::incremental});
  Context plain = gpu_context();
  std::vector<double> in_turns;
  std::vector<double> once_settled;
  for (std::int64_t tag = 1; tag <= kProblems; ++tag) {
    const CallOptions options{.stream = stream.get(), .tag = tag};
    const Prepared prepared = tuning.prepare(gemm_problem(args), options);
    // The peer has the same plan as far as that is known: first the default, then the winner.
    const auto time_on = [&](Context& context) {
      return host_time(stream.get(), [&] { gemm(context, args, options); });
    };
    const auto extra_time = [&](int call) {
      const double first = time_on(call % 2 == 0 ? tuning : plain);
      const double second = time_on(call % 2 == 0 ? plain : tuning);
      return call % 2 == 0 ? first - second : second - first;
    };
    gemm(plain, args, options);
    for (int call = 0; call < kCalls; ++call) {
      const std::uint64_t trials = tuning.stats().trials;
      const double extra = extra_time(call);
      if (tuning.stats().trials != trials) in_turns.push_back(extra);
    }
    plain.load(tuning.save());
    for (int call = 0; call < kCalls; ++call) once_settled.push_back(extra_time(call));
  }
  std::printf("\nHost time over that of an untuned call, us: %zu turns\n", in_turns.size());
  card.at_most("extra host time of a turn, us, median", median(in_turns), 5);
  card.at_most("extra host time once settled, us, median", median(once_settled), 0.1);
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 2 && arguments[0] == kStartMode) {
    return send_to_parent(start_with(arguments[1]));
  }
  run_parts(arguments, {{"restart", report_restart}, {"overhead", report_overhead}});
}

}  // namespace
}  // namespace hotplan::bench

int main(int argc, char** argv) {
  return hotplan::bench::run_main(argc, argv, hotplan::bench::run);
}
