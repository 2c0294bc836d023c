// hotplan's attention against hand-held cuDNN plans and PyTorch, beside its targets. The arguments
// name the parts to run: unseen, prefill, hopper, hot and decode. Without any, all run.
#include <hotplan/hotplan.hpp>

#include <array>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <iterator>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "attention_operands.hpp"
#include "fresh_process.hpp"
#include "parts.hpp"
#include "statistics.hpp"
#include "timing.hpp"
#include "torch_peer.hpp"

namespace hotplan::bench {
namespace {

constexpr std::array kOrders{Order::bhsd, Order::bshd};
constexpr const char* kColdMode = "--cold";
constexpr std::int64_t kWarmUpLength = 2049;

std::vector<std::int64_t> unseen_lengths() {
  std::vector<std::int64_t> lengths(2048 - 16 + 1);
  std::iota(lengths.begin(), lengths.end(), 16);
  std::shuffle(lengths.begin(), lengths.end(), std::mt19937(0));
  lengths.resize(40);
  return lengths;
}

/// From the first call to the end of the last one's work, after one call at another length.
double time_unseen(const std::string& contender, Order order) {
  AttentionOperands operands({.queries = kWarmUpLength});
  Context context = gpu_context();
  std::vector<cudnn::Graph> plans;
  const auto call = [&](std::int64_t length) {
    const AttentionShape shape{.order = order, .queries = length};
    if (contender == "hotplan") return operands.run(context, shape);
    operands.run(plans.emplace_back(operands.plan(shape)));
  };
  call(kWarmUpLength);
  const std::vector<std::int64_t> lengths = unseen_lengths();
  return host_time(operands.stream(), [&] {
    std::ranges::for_each(lengths, call);
    cuda::check(cudaStreamSynchronize(operands.stream()), "finishing the calls");
  });
}

void report_unseen(Scorecard& card) {
  std::string lengths = std::to_string(kWarmUpLength);
  for (const std::int64_t length : unseen_lengths())
    lengths.append(" ").append(std::to_string(length));
  // The first pass also has PyTorch load a second kernel, which is not the peer's best.
  const std::vector<double> torch =
      torch_times({"unseen flash 2 BHSD " + lengths, "unseen flash 2 BSHD " + lengths,
                   "unseen cudnn 2 BHSD " + lengths, "unseen cudnn 2 BSHD " + lengths});
  std::puts("\n40 unseen lengths from 16..2048, ms; for PyTorch, its second pass over them");
  std::puts("       hotplan  PyTorch flash  PyTorch cuDNN  cuDNN plan per shape");
  for (const Order order : kOrders) {
    const std::string name = name_of(order);
    const auto cold = [&](const char* who) {
      return in_fresh_process<double>({kColdMode, who, name});
    };
    const double ours = cold("hotplan");
    const double flash = torch[static_cast<std::size_t>(order)];
    const double planned = torch[kOrders.size() + static_cast<std::size_t>(order)];
    const double per_shape = cold("planned");
    std::printf("%s%10.2f%15.2f%15.2f%22.0f\n", name.c_str(), ours / 1e3, flash / 1e3,
                planned / 1e3, per_shape / 1e3);
    card.at_least(name + " unseen: speed over a cuDNN plan per shape", per_shape / ours, 300);
    card.at_most(name + " unseen: time over PyTorch flash", ours / flash, 1.15);
    card.at_most(name + " unseen: time over PyTorch's cuDNN, planned", ours / planned, 1);
  }
}

void report_prefill(Scorecard& card) {
  const std::vector<double> torch = torch_times({"prefill BHSD 4 4096", "prefill BSHD 4 4096"});
  std::puts("\nPrefill at batch 4, length 4096, TFLOP/s\n      cuda/flash  PyTorch flash");
  Context context = gpu_context();
  for (const Order order : kOrders) {
    const AttentionShape shape{.order = order, .batch = 4, .queries = 4096};
    AttentionOperands operands(shape);
    const double ours =
        device_times(operands.stream(), {[&] { operands.run(context, shape, "cuda/flash"); }})[0];
    const double flash = torch[static_cast<std::size_t>(order)];
    std::printf("%s%12.0f%15.0f\n", name_of(order), shape.flops() / ours / 1e6,
                shape.flops() / flash / 1e6);
    card.at_least(std::string(name_of(order)) + " cuda/flash: speed over PyTorch flash",
                  flash / ours, 0.9);
  }
}

double speed_over_cudnn(Context& context, const AttentionShape& shape) {
  AttentionOperands operands(shape);
  const cudnn::Graph held = operands.plan(shape);
  const bool long_enough = shape.flops() > 2e11;
  const std::vector<double> times = device_times(
      operands.stream(),
      {[&] { operands.run(context, shape, "cuda/hopper"); }, [&] { operands.run(held); }},
      long_enough ? 1 : 8, 6);
  std::printf("%s%6d%6d/%-3d%7d%8d%7d%9.0f%8.0f%8.3f\n", name_of(shape.order),
              static_cast<int>(shape.depth), static_cast<int>(shape.heads),
              static_cast<int>(shape.kv_heads), static_cast<int>(shape.batch),
              static_cast<int>(shape.queries), shape.causal ? 1 : 0, shape.flops() / times[0] / 1e6,
              shape.flops() / times[1] / 1e6, times[1] / times[0]);
  return times[1] / times[0];
}

/// Each length is new to the context.
double host_time_of_a_call(Context& context) {
  AttentionOperands operands({.queries = 1024});
  std::vector<double> times;
  for (std::int64_t length = 1024; length > 16; --length) {
    const AttentionArgs args = operands.args({.queries = length});
    times.push_back(host_time(operands.stream(),
                              [&] { attention(context, args, {.stream = operands.stream()}); }));
  }
  return median(times);
}

void report_hopper(Scorecard& card) {
  Context context = gpu_context();
  card.at_most("host time of a call at an unseen length, us", host_time_of_a_call(context), 7);
  std::puts("\nTFLOP/s\n     depth   heads    batch  length causal  hotplan   cuDNN   ratio");
  std::vector<double> speeds;
  for (const bool causal : {true, false}) {
    for (const std::int64_t depth : {64, 128}) {
      for (const std::int64_t batch : {1, 4}) {
        for (const std::int64_t length : {200, 777, 1024, 3000, 4096, 16384}) {
          speeds.push_back(speed_over_cudnn(
              context, {.batch = batch, .queries = length, .depth = depth, .causal = causal}));
        }
      }
    }
  }
  card.at_least("cuda/hopper: speed over exact cuDNN plans, geomean", geometric_mean(speeds), 0.95);
  std::puts("Without a target: BSHD with heads that are not grouped, and other head sizes");
  for (const bool causal : {true, false}) {
    for (const std::int64_t depth : {64, 96, 128, 256}) {
      for (const std::int64_t length : {1024, 4096}) {
        speed_over_cudnn(context, {Order::bshd, 2, length, length, depth, causal, 16, 16});
      }
    }
  }
}

struct Launches {
  std::vector<double> before;
  std::vector<double> building;
  double seconds_building;
};

/// Calls without a pause until the worker has swapped a plan in.
Launches call_until_refined(Context& context, AttentionOperands& operands,
                            const AttentionShape& shape) {
  using Clock = std::chrono::steady_clock;
  const std::uint64_t refinements = context.stats().refinements;
  operands.run(context, shape);
  const Clock::time_point hot_at = Clock::now() + ContextOptions().refine_after;
  std::vector<double> before;
  std::vector<double> building;
  while (context.stats().refinements == refinements) {
    if (Clock::now() > hot_at + std::chrono::seconds(20)) {
      throw std::runtime_error("the hot shape was not refined");
    }
    const double time = host_time(operands.stream(), [&] { operands.run(context, shape); });
    (Clock::now() < hot_at ? before : building).push_back(time);
  }
  return {before, building, std::chrono::duration<double>(Clock::now() - hot_at).count()};
}

void report_hot(Scorecard& card) {
  std::puts(
      "\nA hot shape, us. p99 is the host time of a call, before and while the worker builds");
  std::puts(
      "      batch  length  p99 before  building  longest  build, s   refined  hand-held   ratio");
  Context context = gpu_context();
  std::vector<double> ratios;
  Launches all{};
  for (const Order order : kOrders) {
    for (const auto& [batch, length] : {std::pair{1, 512}, {1, 2048}, {4, 1024}, {4, 4096}}) {
      // Hopper keeps the usual head sizes on its own kernel.
      const AttentionShape shape{.order = order, .batch = batch, .queries = length, .depth = 120};
      AttentionOperands operands(shape);
      const Launches launches = call_until_refined(context, operands, shape);
      const cudnn::Graph held = operands.plan(shape);
      const std::vector<double> times = device_times(
          operands.stream(), {[&] { operands.run(context, shape); }, [&] { operands.run(held); }});
      ratios.push_back(times[0] / times[1]);
      std::ranges::copy(launches.before, std::back_inserter(all.before));
      std::ranges::copy(launches.building, std::back_inserter(all.building));
      std::printf("%s%7d%8d%12.1f%10.1f%9.0f%10.3f%10.1f%11.1f%8.3f\n", name_of(order), batch,
                  length, percentile(launches.before, 0.99), percentile(launches.building, 0.99),
                  maximum(launches.building), launches.seconds_building, times[0], times[1],
                  ratios.back());
    }
  }
  card.at_most("refined: time over a hand-held cuDNN plan, worst", maximum(ratios), 1.03);
  card.at_most("p99 launch time while building over before, all shapes",
               percentile(all.building, 0.99) / percentile(all.before, 0.99), 2);
}

std::uint64_t builds_while_a_cache_grows() {
  constexpr int kLayers = 32;
  AttentionOperands operands({.keys = 2048});
  Context context = gpu_context();
  operands.run(context, {.keys = 2});
  const std::uint64_t before = context.stats().builds;
  for (std::int64_t keys = 2; keys <= 2048; ++keys) {
    for (int layer = 0; layer < kLayers; ++layer) operands.run(context, {.keys = keys});
  }
  context.wait();
  cuda::check(cudaStreamSynchronize(operands.stream()), "finishing the calls");
  return context.stats().builds - before;
}

void report_decode(Scorecard& card) {
  std::puts(
      "\nDecode, TB/s of K and V\n      batch  queries    keys     MB  hotplan   cuDNN   ratio");
  Context context = gpu_context();
  std::vector<double> ratios;
  for (const Order order : kOrders) {
    for (const auto& [batch, queries, keys] : std::to_array<std::array<int, 3>>({{1, 1, 32768},
                                                                                 {8, 1, 4096},
                                                                                 {32, 1, 1024},
                                                                                 {10, 1, 4096},
                                                                                 {13, 1, 5003},
                                                                                 {40, 1, 3000},
                                                                                 {64, 1, 4096},
                                                                                 {8, 4, 8192},
                                                                                 {8, 16, 8192}})) {
      const AttentionShape shape{.order = order, .batch = batch, .queries = queries, .keys = keys};
      AttentionOperands operands(shape);
      const cudnn::Graph held = operands.plan(shape);
      const std::vector<double> times = device_times(
          operands.stream(), {[&] { operands.run(context, shape); }, [&] { operands.run(held); }});
      const double bytes = 4.0 * static_cast<double>(shape.k_elements());
      ratios.push_back(times[1] / times[0]);
      std::printf("%s%7d%9d%8d%7.0f%9.2f%8.2f%8.3f\n", name_of(order), batch, queries, keys,
                  bytes / 1e6, bytes / times[0] / 1e6, bytes / times[1] / 1e6, ratios.back());
    }
  }
  card.at_least("decode: speed over cuDNN, worst", std::ranges::min(ratios), 0.95);
  card.at_most("plans built while a cache grows to 2048 keys",
               static_cast<double>(builds_while_a_cache_grows()), 0);
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 3 && arguments[0] == kColdMode) {
    return send_to_parent(
        time_unseen(arguments[1], arguments[2] == "BHSD" ? Order::bhsd : Order::bshd));
  }
  run_parts(arguments, {{"unseen", report_unseen},
                        {"prefill", report_prefill},
                        {"hopper", report_hopper},
                        {"hot", report_hot},
                        {"decode", report_decode}});
}

}  // namespace
}  // namespace hotplan::bench

int main(int argc, char** argv) {
  return hotplan::bench::run_main(argc, argv, hotplan::bench::run);
}
