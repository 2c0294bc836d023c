#include "gemm_experiments.hpp"

#include <cuda_bf16.h>
#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>

#include "calls_in_threads.hpp"
#include "common/cuda/stream.hpp"
#include "cublaslt_peer.hpp"
#include "operands.hpp"
#include "parts.hpp"
#include "statistics.hpp"
#include "timing.hpp"

namespace hotplan::bench {
namespace {

/// The operands, and each contender's way to run them. Every call gets the next copy of w.
template <class Element>
class TypedLayer {
 public:
  explicit TypedLayer(LayerShape shape)
      : shape_(shape),
        x_(random_array<Element>(kMaxRows * shape.k, 1)),
        w_(shape.n * shape.k, 2),
        y_(kMaxRows * shape.n) {}

  cudaStream_t stream() const { return stream_.get(); }

  /// `m` is a size or a range, as in a problem line.
  Prepared prepare(Context& context,
                   const std::string& m = "1.." + std::to_string(kMaxRows)) const {
    return context.prepare("gemm dtype=bf16 b=transposed m=" + m +
                           " n=" + std::to_string(shape_.n) + " k=" + std::to_string(shape_.k));
  }
  void run(Context& context, std::int64_t m, const Workspace& workspace = {},
           const char* use = "") {
    gemm(context, args(m), {.stream = stream(), .workspace = workspace, .use = use});
  }

  CublasLtPeer::Plan plan(CublasLtPeer& peer, std::int64_t m) const {
    return peer.plan(m, shape_.n, shape_.k);
  }
  void run(CublasLtPeer& peer, CublasLtPeer::Plan& plan) {
    peer.run(plan, x_.data(), w_.next(), y_.data(), stream());
  }

 private:
  GemmArgs args(std::int64_t m) {
    return {
        .a = x_.view({m, shape_.k}),
        .b = Tensor(w_.next(), gpu_support::kDType<Element>, {shape_.k, shape_.n}, {1, shape_.k}),
        .out = y_.view({m, shape_.n})};
  }

  LayerShape shape_;
  cuda::PrivateStream stream_;
  gpu_support::DeviceArray<Element> x_;
  RotatingOperand<Element> w_;
  gpu_support::DeviceArray<Element> y_;
};

using Layer = TypedLayer<__nv_bfloat16>;

std::int64_t log_uniform_rows(double share) {
  return std::llround(std::floor(std::pow(kMaxRows + 1, share)));
}

template <class Call>
HostSweep sweep(cudaStream_t stream, const Call& call) {
  constexpr std::size_t kUnseen = 200;
  std::vector<std::int64_t> seen{100};
  const double first_call = host_time(stream, [&] { call(seen[0]); });
  std::mt19937 generator(0);
  std::vector<double> times;
  while (times.size() < kUnseen) {
    const std::int64_t m = log_uniform_rows(std::uniform_real_distribution()(generator));
    if (std::ranges::count(seen, m) != 0) continue;
    seen.push_back(m);
    times.push_back(host_time(stream, [&] { call(m); }));
  }
  cuda::check(cudaStreamSynchronize(stream), "finishing the sweep");
  return {.first_call = first_call,
          .p50 = median(times),
          .p99 = percentile(times, 0.99),
          .max = maximum(times),
          .slowest_m = seen.at(1 + (std::ranges::max_element(times) - times.begin()))};
}

template <class Element>
HostSweep sweep_unprepared(LayerShape shape) {
  TypedLayer<Element> layer(shape);
  Context context = gpu_context();
  return sweep(layer.stream(), [&](std::int64_t m) { layer.run(context, m); });
}

/// More for short kernels, so that the time of the events around them does not hide a difference.
int launches_per_timing(LayerShape shape, std::int64_t m) {
  constexpr std::int64_t kProductsPerTiming = 100'000'000'000;
  return static_cast<int>(
      std::clamp<std::int64_t>(kProductsPerTiming / (m * shape.n * shape.k), 2, 16));
}

template <class Call>
DeviceTimer::Job repeated(int count, Call call) {
  return [count, call]() mutable {
    for (int launch = 0; launch < count; ++launch) call();
  };
}

}  // namespace

HostSweep sweep_unprepared(LayerShape shape, DType dtype) {
  if (dtype == DType::bf16) return sweep_unprepared<__nv_bfloat16>(shape);
  return dtype == DType::f32 ? sweep_unprepared<float>(shape) : sweep_unprepared<double>(shape);
}

HostSweep sweep_prepared(LayerShape shape) {
  Layer layer(shape);
  Context context = gpu_context();
  Prepared prepared;
  const double prepare_time = host_time(layer.stream(), [&] { prepared = layer.prepare(context); });
  const Stats before = context.stats();
  HostSweep result = sweep(layer.stream(), [&](std::int64_t m) { layer.run(context, m); });
  context.wait();
  const Stats after = context.stats();
  result.prepare_time = prepare_time;
  result.queries = after.queries - before.queries;
  result.new_entries = after.entries - before.entries;
  return result;
}

HostSweep sweep_heuristic_per_shape(LayerShape shape) {
  Layer layer(shape);
  CublasLtPeer peer;
  return sweep(layer.stream(), [&](std::int64_t m) {
    CublasLtPeer::Plan plan = layer.plan(peer, m);
    layer.run(peer, plan);
  });
}

std::vector<DeviceTimes> time_on_device(LayerShape shape) {
  constexpr int kSizes = 52;
  constexpr std::size_t kRounds = 6;
  Layer layer(shape);
  Context unprepared({.device = "cuda:0", .refine_after = std::chrono::hours(1)});
  Context context = gpu_context();
  CublasLtPeer peer;
  const Prepared prepared = layer.prepare(context);
  std::mt19937 generator(static_cast<unsigned>(shape.n + (2 * shape.k)));
  std::vector<DeviceTimes> all;
  for (int stratum = 0; stratum < kSizes; ++stratum) {
    const std::int64_t m =
        log_uniform_rows((stratum + std::uniform_real_distribution()(generator)) / kSizes);
    CublasLtPeer::Plan plan = layer.plan(peer, m);
    const int launches = launches_per_timing(shape, m);
    const std::vector<double> times =
        device_times(layer.stream(),
                     {[&] { layer.run(unprepared, m); }, [&] { layer.run(context, m); },
                      [&] { layer.run(peer, plan); }},
                     launches, kRounds);
    const double portable = device_times(
        layer.stream(), {[&] { layer.run(context, m, {}, "cuda/portable"); }}, launches, 1)[0];
    all.push_back({m, times[0], times[1], portable, times[2]});
  }
  return all;
}

HitTimes time_hits(LayerShape shape, std::int64_t m) {
  constexpr int kRounds = 41;
  constexpr int kCalls = 100;  // Few enough that the launch queue never fills.
  Layer layer(shape);
  Context context = gpu_context();
  CublasLtPeer peer;
  const Prepared prepared = layer.prepare(context, std::to_string(m));
  CublasLtPeer::Plan plan = layer.plan(peer, m);
  const auto per_call = [&](const auto& call) {
    return host_time(layer.stream(), repeated(kCalls, call)) / kCalls;
  };
  const gpu_support::DeviceArray<std::byte> memory(
      static_cast<std::int64_t>(prepared.workspace_size()));
  const Workspace workspace(memory.data(), memory.bytes());
  std::vector<double> ours;
  std::vector<double> ours_given_workspace;
  std::vector<double> theirs;
  for (int round = 0; round < kRounds; ++round) {
    ours.push_back(per_call([&] { layer.run(context, m); }));
    ours_given_workspace.push_back(per_call([&] { layer.run(context, m, workspace); }));
    theirs.push_back(per_call([&] { layer.run(peer, plan); }));
  }
  cuda::check(cudaStreamSynchronize(layer.stream()), "finishing the calls");
  if (context.stats().hits != std::uint64_t{2} * kRounds * kCalls) {
    throw std::runtime_error("not every call at m=" + std::to_string(m) + " was a hit");
  }
  return {median(ours), median(ours_given_workspace), median(theirs)};
}

HitRates rate_hits(LayerShape shape, std::int64_t m, int threads) {
  constexpr int kCalls = 20'000;
  Context context = gpu_context();
  const auto rate = [&](const auto& make_call) {
    return calls_a_second(threads, kCalls, [&] {
      auto call = make_call(std::make_shared<Layer>(shape));
      call();
      return call;
    });
  };
  return {rate([&](const std::shared_ptr<Layer>& layer) {
            return [&, layer] { layer->run(context, m); };
          }),
          rate([&](const std::shared_ptr<Layer>& layer) {
            const auto peer = std::make_shared<CublasLtPeer>();
            return
                [layer, peer, plan = layer->plan(*peer, m)]() mutable { layer->run(*peer, plan); };
          })};
}

}  // namespace hotplan::bench
