#pragma once

#include "planner/planner.hpp"
#include "sample/sample_data.hpp"

namespace hotplan::impl {

/// Calls the op on the sample's selected problem, through all the checks that a program's call
/// meets.
void call_on_sample(Planner& planner, const SampleData& sample,
                    const detail::PackedCallOptions& options);

}  // namespace hotplan::impl
