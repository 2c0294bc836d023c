// What `hotplan tune` tells of its results.
#pragma once

#include <hotplan/tune.hpp>

#include <span>

#include "output.hpp"
#include "workload.hpp"

namespace hotplan::cli {

struct TunedItem {
  TuneResult result;
  bool wrong = false;  ///< Whether a candidate gave a wrong result.
};

/// An object with the `total`, and the `lines` that led to any of the items.
Json summarize_tuning(const Workload& workload, std::span<const TunedItem> items);

/// Prints such an object's tables, which stay short however long the workload is.
void print_tuning(const Json& summary);

}  // namespace hotplan::cli
