// Experiments on one linear layer, y = x @ w^T in bf16, as its number of rows m changes. Times are
// in microseconds.
#pragma once

#include <cstdint>
#include <vector>

namespace hotplan::bench {

inline constexpr std::int64_t kMaxRows = 4096;

struct LayerShape {
  std::int64_t n;
  std::int64_t k;
};

/// Host time of each call in a sweep, which visits every m once, in a shuffled order.
struct HostSweep {
  double p50 = 0;
  double p99 = 0;
  double max = 0;
  double prepare_time = 0;
  std::uint64_t queries = 0;
  std::uint64_t new_entries = 0;
};

/// These two must be the first use of the GPU in their process.
HostSweep sweep_prepared(LayerShape shape);
HostSweep sweep_heuristic_per_shape(LayerShape shape);

std::uint64_t builds_in_unprepared_sweep(LayerShape shape);

/// For m = 1, 2..., the device time on prepared buckets over that on the heuristic's choice for
/// that m.
std::vector<double> device_time_ratios(LayerShape shape);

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
