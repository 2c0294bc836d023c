// Replays the calls that TensorRT documents for building, saving, loading and running an engine.
#pragma once

#include <string>
#include <vector>

#include "plugin/host/layer.hpp"

namespace hotplan::host {

/// Returns the exit status. `arguments` are the program's, which it is run with again to load the
/// engine in a new process.
int replay(Registry& registry, Device& device, const std::vector<std::string>& arguments);

}  // namespace hotplan::host
