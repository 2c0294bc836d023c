// Experiments on one linear layer, y = x @ w^T in bf16, as its number of rows m changes. Times are
// in microseconds.
#pragma once

#include <hotplan/tensor.hpp>

#include <cstdint>
#include <vector>

namespace hotplan::bench {

inline constexpr std::int64_t kMaxRows = 8192;

struct LayerShape {
  std::int64_t n;
  std::int64_t k;
};

/// Host time of calls at 200 unseen m, which are log-uniform, after one call at another.
struct HostSweep {
  double first_call = 0;
  double p50 = 0;
  double p99 = 0;
  double max = 0;
  std::int64_t slowest_m = 0;
  double prepare_time = 0;
  std::uint64_t queries = 0;
  std::uint64_t new_entries = 0;
};

/// These must be the first use of the GPU in their process.
HostSweep sweep_unprepared(LayerShape shape, DType dtype);
HostSweep sweep_prepared(LayerShape shape);
HostSweep sweep_heuristic_per_shape(LayerShape shape);

struct DeviceTimes {
  std::int64_t m = 0;
  double first_call = 0;  ///< On the plan that a call gets without prepare.
  double prepared = 0;
  double portable = 0;
  double peer = 0;  ///< On the heuristic's choice for this m.
};

/// At log-uniform m, in rising order.
std::vector<DeviceTimes> time_on_device(LayerShape shape);

/// Median host time of a call whose plan is at hand.
struct HitTimes {
  double hotplan = 0;
  double given_workspace = 0;  ///< hotplan again, on the caller's workspace as the peer is.
  double hand_held = 0;
};

HitTimes time_hits(LayerShape shape, std::int64_t m);

/// Calls a second when each thread has a stream. They share one context; the peer's share nothing.
struct HitRates {
  double hotplan = 0;
  double hand_held = 0;
};

HitRates rate_hits(LayerShape shape, std::int64_t m, int threads);

}  // namespace hotplan::bench
