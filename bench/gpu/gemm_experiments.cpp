#include "gemm_experiments.hpp"

#include <cuda_bf16.h>
#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <span>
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
class Layer {
 public:
  explicit Layer(LayerShape shape)
      : shape_(shape),
        x_(random_array<__nv_bfloat16>(kMaxRows * shape.k, 1)),
        w_(shape.n * shape.k, 2),
        y_(kMaxRows * shape.n) {}

  cudaStream_t stream() const { return stream_.get(); }

  /// `m` is a size or a range, as in a problem line.
  Prepared prepare(Context& context,
                   const std::string& m = "1.." + std::to_string(kMaxRows)) const {
    return context.prepare("gemm dtype=bf16 b=transposed m=" + m +
                           " n=" + std::to_string(shape_.n) + " k=" + std::to_string(shape_.k));
  }
  void run(Context& context, std::int64_t m, const Workspace& workspace = {}) {
    gemm(context, args(m), {.stream = stream(), .workspace = workspace});
  }

  CublasLtPeer::Plan plan(CublasLtPeer& peer, std::int64_t m) const {
    return peer.plan(m, shape_.n, shape_.k);
  }
  void run(CublasLtPeer& peer, CublasLtPeer::Plan& plan) {
    peer.run(plan, x_.data(), w_.next(), y_.data(), stream());
  }

 private:
  GemmArgs args(std::int64_t m) {
    return {.a = x_.view({m, shape_.k}),
            .b = Tensor(w_.next(), DType::bf16, {shape_.k, shape_.n}, {1, shape_.k}),
            .out = y_.view({m, shape_.n})};
  }

  LayerShape shape_;
  cuda::PrivateStream stream_;
  gpu_support::DeviceArray<__nv_bfloat16> x_;
  RotatingOperand<__nv_bfloat16> w_;
  gpu_support::DeviceArray<__nv_bfloat16> y_;
};

std::vector<std::int64_t> shuffled_row_counts() {
  std::vector<std::int64_t> counts(kMaxRows);
  std::iota(counts.begin(), counts.end(), 1);
  std::shuffle(counts.begin(), counts.end(), std::mt19937(0));
  return counts;
}

template <class Call>
HostSweep sweep(const Layer& layer, const Call& call) {
  std::vector<double> times;
  for (const std::int64_t m : shuffled_row_counts()) {
    times.push_back(host_time(layer.stream(), [&] { call(m); }));
  }
  cuda::check(cudaStreamSynchronize(layer.stream()), "finishing the sweep");
  return {.p50 = median(times), .p99 = percentile(times, 0.99), .max = maximum(times)};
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

HostSweep sweep_prepared(LayerShape shape) {
  Layer layer(shape);
  Context context = gpu_context();
  Prepared prepared;
  const double prepare_time = host_time(layer.stream(), [&] { prepared = layer.prepare(context); });
  const Stats before = context.stats();
  HostSweep result = sweep(layer, [&](std::int64_t m) { layer.run(context, m); });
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
  return sweep(layer, [&](std::int64_t m) {
    CublasLtPeer::Plan plan = layer.plan(peer, m);
    layer.run(peer, plan);
  });
}

std::uint64_t builds_in_unprepared_sweep(LayerShape shape) {
  Layer layer(shape);
  Context context = gpu_context();
  sweep(layer, [&](std::int64_t m) { layer.run(context, m); });
  context.wait();
  return context.stats().builds;
}

std::vector<double> device_time_ratios(LayerShape shape) {
  constexpr std::size_t kSizesAtOnce = 4;
  static_assert(kMaxRows % kSizesAtOnce == 0);
  Layer layer(shape);
  Context context = gpu_context();
  CublasLtPeer peer;
  const Prepared prepared = layer.prepare(context);
  DeviceTimer timer(layer.stream());
  const std::vector<std::int64_t> row_counts = shuffled_row_counts();
  std::vector<double> ratios(kMaxRows);
  for (std::size_t first = 0; first < row_counts.size(); first += kSizesAtOnce) {
    // The two take turns to go first, since the second finds x in the cache.
    const std::size_t ours = first / kSizesAtOnce % 2;
    std::vector<DeviceTimer::Job> jobs;
    for (const std::int64_t m : std::span(row_counts).subspan(first, kSizesAtOnce)) {
      CublasLtPeer::Plan plan = layer.plan(peer, m);
      layer.run(peer, plan);
      layer.run(context, m);
      const int count = launches_per_timing(shape, m);
      jobs.push_back(repeated(count, [&, m] { layer.run(context, m); }));
      jobs.push_back(repeated(count, [&, plan]() mutable { layer.run(peer, plan); }));
      if (ours == 1) std::swap(jobs[jobs.size() - 2], jobs.back());
    }
    const std::vector<double> times =
        timer.time([&] { layer.run(context, row_counts[first]); }, jobs);
    for (std::size_t pair = 0; pair < times.size(); pair += 2) {
      ratios[row_counts[first + pair / 2] - 1] = times[pair + ours] / times[pair + 1 - ours];
    }
  }
  return ratios;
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
