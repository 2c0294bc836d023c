// Tuning a whole workload ahead of time.
#pragma once

#include <hotplan/context.hpp>
#include <hotplan/export.hpp>
#include <hotplan/graph.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace hotplan {

/// Only grows at the end.
struct TuneOptions {
  /// Processes that tune one workload with the same `share_count` each take another `share` of it.
  std::size_t share = 0;
  std::size_t share_count = 1;
};

/// One problem or bucket that has been tuned. Only grows at the end.
struct TuneResult {
  std::size_t index = 0;  ///< Of `count`, in this process's share.
  std::size_t count = 0;
  std::size_t workload_index = 0;  ///< Of the first envelope that led to it.
  std::string line{};
  bool bucket = false;
  std::string before{};  ///< The untuned choice, as "provider/candidate".
  std::string after{};
  double seconds_before = 0;  ///< 0 if nothing was timed.
  double seconds_after = 0;
  bool already_tuned = false;  ///< The figures are then those of that time.
  std::string note{};          ///< Why nothing was timed, and which candidates were wrong.
};

namespace detail {
struct PackedTuneOptions {
  std::size_t struct_size;
  std::size_t share;
  std::size_t share_count;
};

HOTPLAN_API void tune(Context& context, std::span<const Envelope> workload,
                      const PackedTuneOptions& options,
                      const std::function<bool(const TuneResult&)>& report);
HOTPLAN_API void tune(Context& context, const Graph& graph, const PackedTuneOptions& options,
                      const std::function<bool(const TuneResult&)>& report);

inline PackedTuneOptions pack(const TuneOptions& options) {
  return {HOTPLAN_STRUCT_SIZE(PackedTuneOptions, share_count), options.share, options.share_count};
}
}  // namespace detail

/// Tunes exhaustively, on scratch memory, each bucket of an envelope and each fixed problem. Many
/// fixed problems of one family, as in a recorded trace, are tuned as buckets. Stops when `report`
/// returns false. Context::save keeps the results.
inline void tune(Context& context, std::span<const Envelope> workload,
                 const std::function<bool(const TuneResult&)>& report = {},
                 const TuneOptions& options = {}) {
  detail::tune(context, workload, detail::pack(options), report);
}

/// The same for the plans that compiling the graph builds. `workload_index` is that of the op.
inline void tune(Context& context, const Graph& graph,
                 const std::function<bool(const TuneResult&)>& report = {},
                 const TuneOptions& options = {}) {
  detail::tune(context, graph, detail::pack(options), report);
}

}  // namespace hotplan
