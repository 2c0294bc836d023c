#pragma once

#include "common/device_table.hpp"

namespace hotplan::cuda {

/// The machine's NVIDIA GPUs. Getting the table needs no driver.
device_table::Table& gpu_table();

}  // namespace hotplan::cuda
