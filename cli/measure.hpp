// Times and checks one line of a workload.
#pragma once

#include <hotplan/context.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "graph_workload.hpp"
#include "progress.hpp"

namespace hotplan::cli {

inline constexpr std::string_view kHotplan = "hotplan";
inline constexpr std::string_view kPlanPerShape = "plan-per-shape";
inline constexpr std::string_view kPlanEveryCall = "plan-every-call";
inline constexpr std::array kStrategies{kHotplan, kPlanPerShape, kPlanEveryCall};

struct MeasureOptions {
  std::size_t calls = 200;
  std::uint64_t seed = 0;
  bool prepare = false;
  bool no_check = false;
  std::string strategy{kHotplan};
};

/// In microseconds. The percentiles and the maximum leave out the first call.
struct Latency {
  double first = 0;
  double p50 = 0;
  double p99 = 0;
  double max = 0;
  double total = 0;
};

inline constexpr auto kCacheCounters =
    std::to_array<std::pair<const char*, std::uint64_t Stats::*>>({
        {"hits", &Stats::hits},
        {"covered", &Stats::covered},
        {"misses", &Stats::misses},
        {"builds", &Stats::builds},
        {"queries", &Stats::queries},
        {"envelope_rejects", &Stats::envelope_rejects},
        {"refinements", &Stats::refinements},
        {"trials", &Stats::trials},
        {"restored", &Stats::restored},
        {"stale_decisions", &Stats::stale_decisions},
        {"evictions", &Stats::evictions},
        {"entries", &Stats::entries},
    });
/// How much each of those grew. For `entries`, how many there were in the end.
using CacheCounts = std::array<std::uint64_t, kCacheCounters.size()>;

struct Measurement {
  bool prepared = false;
  double prepare_ms = 0;
  Latency host;  ///< Until the call returns.
  Latency done;  ///< Until the device has finished it.
  double flops = 0;
  CacheCounts cache{};  ///< Of the timed calls: preparing and checking do not count.
  CacheCounts cache_with_prepare{};
  std::uint64_t compared = 0;
  double worst_error = 0;
  std::string failure;  ///< The first wrong result, with its problem line.
};

Measurement measure(Context& context, const Envelope& envelope, const MeasureOptions& options,
                    Progress& progress);
/// Compiling counts as preparing.
Measurement measure(Context& context, const GraphWork& work, const MeasureOptions& options,
                    Progress& progress);

}  // namespace hotplan::cli
