#pragma once

#include "common/device_table.hpp"

namespace hotplan::hip {

/// The machine's AMD GPUs. Getting the table initializes nothing.
device_table::Table& gpu_table();

}  // namespace hotplan::hip
